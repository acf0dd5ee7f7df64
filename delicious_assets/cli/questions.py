"""Groups the tables by the question that they answer, for the commands that list them."""

from delicious_assets.build.graph import by_group
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.schema import Table


def tables_by_heading(*, include_all: bool) -> dict[str, list[Table]]:
    """Return the data and result tables under each question's heading, with the data first.

    With `include_all`, the diagnostic, plot and internal tables follow, under one heading for each tier.
    """
    tables = [
        (step.question, CATALOGUE[name])
        for steps in by_group().values()
        for step in steps
        for name in step.tables
    ]
    by_heading: dict[str, list[Table]] = {}
    for tier in ("data", "result", *(("diagnostic", "plot", "internal") if include_all else ())):
        for question, table in tables:
            if table.tier == tier:
                heading = question.replace("_", " ") if table.is_main else f"{tier} tables"
                by_heading.setdefault(heading.capitalize(), []).append(table)
    return by_heading
