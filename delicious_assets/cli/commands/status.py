"""Defines `delicious status`, which lists the tables and whether each is up to date."""

import json
from contextlib import suppress
from pathlib import Path

import click

from delicious_assets.cli.options import json_option, study_option

_REASONS_SHOWN = 3


@click.command()
@click.option("--all", "include_all", is_flag=True, help="Add the diagnostic, plot and internal tables.")
@study_option
@json_option
def status(include_all: bool, folder: Path | None, as_json: bool) -> None:
    """Say which tables are out of date and why. Nothing is computed."""
    from delicious_assets.build.graph import step_of, steps
    from delicious_assets.cli.questions import tables_by_heading
    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.orchestration.planning import plan
    from delicious_assets.orchestration.rebuilding import postponement
    from delicious_assets.store import views
    from delicious_assets.store.catalogue import CATALOGUE
    from delicious_assets.store.locks import LockTaken
    from delicious_assets.study.folder import open_folder
    from delicious_assets.study.source_list import database_entries
    from delicious_assets.views.words import count_phrase

    study = open_folder(folder)
    if study.is_writable and study.store.exists():
        # A copied study's views name the original's files. If a run holds the lock, it refreshes them.
        with suppress(LockTaken), study.locked(wait=False):
            views.refresh(study.store, study.database)
    due, manifests, recency = plan(study, steps()), study.store.manifests(), study.store.recency()
    is_behind = any(not step.is_live for step in due)
    wait = postponement(study, expects_data=step_of("posts") in due) if is_behind else None
    if as_json:
        stale = {table: cause.reasons for step, cause in due.items() for table in step.tables}
        rows = {name: manifest.rows for name, manifest in manifests.items()}
        as_of = {name: (time := recency.as_of(name)) and time.isoformat() for name in manifests}
        rebuild = wait and {"due_at": wait.due_at.isoformat(), "reason": str(wait)}
        found = {"out_of_date": stale, "rows": rows, "notes": study.notes(), "as_of": as_of}
        click.echo(json.dumps(found | {"postponed": rebuild}))
        return
    for heading, tables in tables_by_heading(include_all=include_all).items():
        click.secho(heading, bold=True)
        for table in tables:
            manifest = manifests.get(table.name)
            if cause := due.get(step_of(table.name)):
                reasons = "; ".join(cause.reasons[:_REASONS_SHOWN])
                state = f"out of date: {reasons}" if cause.is_certain else reasons
            else:
                state = f"up to date. {manifest.note}" if manifest and manifest.note else "up to date"
            row_count = f"{manifest.rows:,}" if manifest else ""
            read_at = f"{time:%Y-%m-%d %H:%M}" if manifest and (time := recency.as_of(table.name)) else ""
            click.echo(replace_controls(f"  {table.name:<26}{row_count:>12}  {read_at:<16}  {state}"))
    due_tables = [CATALOGUE[name] for step in due for name in step.tables]
    outcome = (
        f"{count_phrase(len(due_tables), 'table')} may be out of date" if due else "everything is up to date"
    )
    if not include_all and (hidden := sum(not table.is_main for table in due_tables)):
        outcome += f", including {hidden:,} that only --all shows"
    if wait:
        click.echo(f"\n{wait}")
    click.echo(f"\n{study.title}: {outcome}. Times say, in UTC, when each table's data were read.")
    if database_entries(study):
        click.echo("This did not query your database, which may have changed since. `delicious run` does.")
