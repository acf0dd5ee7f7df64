"""Defines the options that several commands share."""

from pathlib import Path

import click

study_option = click.option(
    "--study",
    "folder",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The study's folder. Default: $DELICIOUS_STUDY, or data/demo.",
)
only_option = click.option(
    "--only",
    multiple=True,
    metavar="ASSET_OR_GROUP",
    help="Build only this and what it is made from. `live` is what a moderator needs now, and `papers` is "
    "what the two papers describe.",
)
set_option = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="SECTION.KEY=VALUE",
    help="Change a setting, and save it. KEY+=VALUE adds to a list.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the outcome as one JSON object.")
