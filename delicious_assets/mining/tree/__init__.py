"""What makes a user popular: Chen et al. 2008, section 4."""
