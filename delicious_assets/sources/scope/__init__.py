"""Narrows a study to a time window, some tags, a k-core, or all but some users."""
