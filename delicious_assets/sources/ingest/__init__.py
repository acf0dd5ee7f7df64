"""Turns a study's files into its posts and follows, and parses each distinct file only once.

A *reading* is the cached result of parsing one file's content with one set of options.
"""
