"""Serves a study to a browser, with a page for each user, tag, bookmark and ring."""
