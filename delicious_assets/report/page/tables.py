"""Declares the table of the report's findings."""

from delicious_assets.store.schema import Table, flag, integer, text

TABLES = (
    Table(
        "report",
        "The findings of `report.html`, which is written beside it in the study's folder. Headlines come first.",
        (
            text("section", "The part of the report that gives the evidence."),
            integer("position", "The finding's place, from 1: the headlines by strength, then the rest."),
            text(
                "sentence", "The finding in plain words, or why an analysis could not run.", shows="anything"
            ),
            flag("is_headline", "Whether it is one of the five strongest findings, or fewer if fewer hold."),
            text(
                "link", "The explorer's page about it, if there is one.", is_nullable=True, shows="anything"
            ),
        ),
        key=("position",),
        order="position",
    ),
)
