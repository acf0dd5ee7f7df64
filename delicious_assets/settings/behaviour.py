"""Settings."""

from delicious_assets.settings.section import Section


class ClusterSettings(Section):
    pass


class SurpriseSettings(Section):
    pass


class TreeSettings(Section):
    pass
