"""Clusters of monthly posting histories: Chen et al. 2008, section 3.2."""
