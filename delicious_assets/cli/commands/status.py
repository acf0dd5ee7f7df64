"""`delicious status`."""

import json
from contextlib import suppress
from pathlib import Path

import click

from delicious_assets.cli.options import json_option, study_option

_REASONS_SHOWN = 3


@click.command()
@study_option
@json_option
def status(folder: Path | None, as_json: bool) -> None:
    """Say which tables are out of date and why. Nothing is computed."""
    from delicious_assets.build.graph import by_group, steps
    from delicious_assets.cli.output import plain
    from delicious_assets.orchestration.planning import plan
    from delicious_assets.store import views
    from delicious_assets.store.locks import LockTaken
    from delicious_assets.study.folder import open_folder
    from delicious_assets.views.words import counted

    study = open_folder(folder)
    if study.is_writable and study.store.exists():
        # A copied study's views name the original's files. A run that holds the lock will see to them.
        with suppress(LockTaken), study.locked(wait=False):
            views.refresh(study.store, study.database)
    due, manifests, recency = plan(study, steps()), study.store.manifests(), study.store.recency()
    if as_json:
        stale = {table: why.reasons for step, why in due.items() for table in step.tables}
        rows = {name: manifest.rows for name, manifest in manifests.items()}
        as_of = {name: (time := recency.as_of(name)) and time.isoformat() for name in manifests}
        click.echo(json.dumps({"out_of_date": stale, "rows": rows, "notes": study.notes(), "as_of": as_of}))
        return
    for group, members in by_group().items():
        click.secho(group, bold=True)
        for step in members:
            for table in step.tables:
                stored = manifests.get(table)
                if why := due.get(step):
                    reasons = "; ".join(why.reasons[:_REASONS_SHOWN])
                    state = f"out of date: {reasons}" if why.is_certain else reasons
                else:
                    state = f"up to date. {stored.note}" if stored and stored.note else "up to date"
                size = f"{stored.rows:,}" if stored else ""
                since = f"{time:%Y-%m-%d %H:%M}" if stored and (time := recency.as_of(table)) else ""
                click.echo(plain(f"  {table:<26}{size:>12}  {since:<16}  {state}"))
    stale_tables = sum(len(step.tables) for step in due)
    outcome = f"{counted(stale_tables, 'table')} may be out of date" if due else "everything is up to date"
    click.echo(f"\n{study.title}: {outcome}. Times say, in UTC, when each table's data were read.")
