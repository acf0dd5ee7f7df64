"""Predicts which users are popular with a decision tree, as in Chen et al. 2008, section 4."""
