"""Measures how the shares of tags, topics and sites changed between two periods, and who changed them."""
