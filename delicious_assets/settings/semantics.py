"""Settings."""

from delicious_assets.settings.section import Section


class NetworkSettings(Section):
    pass


class SimulationSettings(Section):
    pass


class TagFitSettings(Section):
    pass


class TopicSettings(Section):
    pass
