"""This package finds users who save bookmarks before they catch on, more often than chance allows."""

from delicious_assets.mining.trendsetters.scores import Trendsetters, trendsetters

__all__ = ["Trendsetters", "trendsetters"]
