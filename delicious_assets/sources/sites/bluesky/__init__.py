"""Crawls Bluesky: accounts from their own data servers, and hashtags from Jetstream. A user's id is a DID.

Importing `atproto` takes most of a second, so only `api` does, and `records` can be used without it.
"""
