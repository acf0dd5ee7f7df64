"""Groups users by when they joined, and measures how long they stay and how much they post."""
