"""Analyses of tags, built around the real and simulated co-occurrence networks of Cattuto et al. 2009."""
