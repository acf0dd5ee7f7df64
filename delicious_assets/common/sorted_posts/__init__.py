"""The posts in two more orders, so that one user's or one bookmark's are read without the rest."""
