"""Decides for which users suggestions are stored, and helps to compute anyone else's on request."""
