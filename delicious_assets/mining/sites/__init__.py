"""Counts how much each site is linked to, and by whom."""

from delicious_assets.mining.sites.links import bookmark_sites, monthly_sites, site_links, site_popularity

__all__ = ["bookmark_sites", "monthly_sites", "site_links", "site_popularity"]
