"""Settings."""

from delicious_assets.settings.section import Section


class FitSettings(Section):
    pass


class CollusionSettings(Section):
    pass
