"""Posts as integers, coded once for all the analyses that would otherwise group and join their text."""

from delicious_assets.common.codes.coding import CODED, Coded, code_posts

__all__ = ["CODED", "Coded", "code_posts"]
