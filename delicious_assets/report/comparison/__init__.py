"""Compares two studies side by side on one page."""
