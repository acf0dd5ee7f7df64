"""Encodes the posts as integers once, so that analyses need not group and join their text."""

from delicious_assets.common.codes.coding import CODED, Coded, code_posts

__all__ = ["CODED", "Coded", "code_posts"]
