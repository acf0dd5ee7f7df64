"""Declares the table of the report's findings."""

from delicious_assets.store.schema import Table, integer, text

TABLES = (
    Table(
        "report",
        "The findings that open `report.html`, which is written beside it in the study's folder.",
        (
            text("section", "The part of the report that gives the evidence."),
            integer("position", "The finding's place, from 1."),
            text(
                "sentence", "The finding in plain words, or why an analysis could not run.", shows="anything"
            ),
        ),
        key=("position",),
        order="position",
    ),
)
