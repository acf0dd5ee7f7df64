"""Users who find things early: Chen et al. 2008, section 3.3, and SPEAR."""
