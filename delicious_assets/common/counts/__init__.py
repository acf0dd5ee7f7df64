"""Counts that add up over months, and each user's tags."""

from delicious_assets.common.counts.monthly import monthly_activity, monthly_bookmarks, monthly_tags

__all__ = ["monthly_activity", "monthly_bookmarks", "monthly_tags"]
