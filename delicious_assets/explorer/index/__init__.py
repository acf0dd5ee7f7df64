"""Builds sorted index tables, so that a page of the explorer reads only its own rows."""
