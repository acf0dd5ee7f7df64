"""This package finds related tags, topics and tag maps from the co-occurrence of all tags."""
