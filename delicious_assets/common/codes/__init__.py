"""Encodes the posts as integers once, so that analyses need not group and join their text."""

from delicious_assets.common.codes.coding import CODED_TABLES, CodedPosts, code_posts

__all__ = ["CODED_TABLES", "CodedPosts", "code_posts"]
