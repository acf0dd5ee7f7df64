"""Registers the section `alerts`. Its class lies lower, since a study's review queue reads it too."""

from delicious_assets.settings.alerts import AlertSettings

SETTINGS = {"alerts": AlertSettings}
