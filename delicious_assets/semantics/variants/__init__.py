"""This package finds variants of a tag: other tags that are both spelt like it and used like it."""
