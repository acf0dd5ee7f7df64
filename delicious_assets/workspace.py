"""Gives Dagster the definitions of the study in `DELICIOUS_STUDY`, or else the demo.

`workspace.yaml` names this module as its code location.
"""

from delicious_assets.definitions import build_definitions
from delicious_assets.study.folder import default_folder

defs = build_definitions(default_folder())
