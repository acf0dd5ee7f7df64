"""Settings."""

from delicious_assets.settings.section import Section


class CrawlSettings(Section):
    pass
