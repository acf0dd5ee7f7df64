"""Clusters users by their monthly posting histories, as in Chen et al. 2008, section 3.2."""
