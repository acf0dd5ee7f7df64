"""This module registers the settings section `alerts`.

Its class is defined in a lower layer, because a study's review queue reads it too.
"""

from delicious_assets.settings.alerts import AlertSettings

SETTINGS = {"alerts": AlertSettings}
