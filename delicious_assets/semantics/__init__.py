"""Cattuto et al. 2009: co-occurrence networks of real and simulated posts, and what they say about tags."""
