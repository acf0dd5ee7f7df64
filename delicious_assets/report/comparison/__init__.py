"""Compares two studies, or two periods of one study, on one page."""
