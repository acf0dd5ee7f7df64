"""Decides for which users suggestions are stored. Anyone else's are computed on request."""
