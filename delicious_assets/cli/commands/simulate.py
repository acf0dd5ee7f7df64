"""Defines `delicious simulate`, which runs one random-walk scenario without any data."""

from collections.abc import Sequence
from pathlib import Path

import click

from delicious_assets.cli.options import json_option
from delicious_assets.errors import InputError


@click.command()
@click.argument("name", metavar="[SCENARIO]", default="main")
@click.option("--set", "changes", multiple=True, metavar="KEY=VALUE", help="Change a key of the scenario.")
@click.option("--seed", type=click.IntRange(min=0), help="Default: the study's, or 0.")
@click.option(
    "--study", "folder", type=click.Path(path_type=Path), help="A study that declares the scenario."
)
@click.option("--out", type=click.Path(path_type=Path, file_okay=False), help="A folder for Parquet files.")
@json_option
def simulate(
    name: str, changes: Sequence[str], seed: int | None, folder: Path | None, out: Path | None, as_json: bool
) -> None:
    """Run one scenario of random walks, with no data.

    Prints each measure of its networks: the least, the median and the most over the runs.

    \b
    delicious simulate main --set substrate=erdos_renyi --set posts=10000
    """
    import polars as pl
    import polars.selectors as cs
    import tomlkit

    from delicious_assets.cli.output import show, show_json
    from delicious_assets.semantics import simulation
    from delicious_assets.semantics.focus.settings import NetworkSettings
    from delicious_assets.semantics.simulation.presets import PRESETS
    from delicious_assets.semantics.simulation.settings import SimulationSettings
    from delicious_assets.settings.assigning import apply_assignments
    from delicious_assets.settings.model import full_model, validate
    from delicious_assets.study.folder import open_folder
    from delicious_assets.views.words import count_phrase

    settings = open_folder(folder).settings if folder else full_model()()
    scenarios = PRESETS | settings.of(SimulationSettings).scenarios
    if name not in scenarios:
        raise InputError(f"There is no scenario {name}. There are {', '.join(scenarios)}.")
    document = tomlkit.document()
    document["simulation"] = {"scenarios": {name: scenarios[name].model_dump(exclude_defaults=True)}}
    apply_assignments(document, [f"simulation.scenarios.{name}.{change}" for change in changes])
    scenario = validate(document.unwrap(), "--set").of(SimulationSettings).scenarios[name]

    result = simulation.simulate(
        scenario,
        seed=settings.seed if seed is None else seed,
        folder=folder or Path(),
        settings=settings.of(NetworkSettings),
    )
    if out:
        out.mkdir(parents=True, exist_ok=True)
        for part, rows in result.tables().items():
            rows.write_parquet(out / f"{name}-{part}.parquet")
    if as_json:
        show_json({"scenario": scenario.model_dump(), "runs": result.runs})
        return
    click.echo(
        f"{name}: {count_phrase(scenario.runs, 'run')} of {count_phrase(scenario.posts, 'synthetic post')}"
    )
    value = pl.col("value")
    measures = result.runs.select(cs.numeric() - cs.by_name("run", "posts")).unpivot(variable_name="measure")
    spread = measures.group_by("measure", maintain_order=True).agg(
        least=value.min(), median=value.median(), most=value.max()
    )
    show(spread.with_columns(cs.float().round(3)))
