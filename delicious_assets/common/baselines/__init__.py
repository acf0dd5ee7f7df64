"""Compares a method with its baselines on the same users, in a table and in a chart."""
