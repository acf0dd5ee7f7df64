"""Counts posts by month, and by user and tag."""

from delicious_assets.common.counts.monthly import monthly_activity, monthly_bookmarks, monthly_tags

__all__ = ["monthly_activity", "monthly_bookmarks", "monthly_tags"]
