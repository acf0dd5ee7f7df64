"""Answers programs with JSON: suggestions, the rows of every page, and the OpenAPI document for both."""
