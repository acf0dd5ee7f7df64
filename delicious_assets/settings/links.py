"""Settings."""

from delicious_assets.settings.section import Section


class LinkSettings(Section):
    pass
