"""Shows messages with their text, on the pages of users, tags, bookmarks and sites and in the search."""
