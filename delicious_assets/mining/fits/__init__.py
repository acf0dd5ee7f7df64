"""Fits of heavy-tailed counts."""
