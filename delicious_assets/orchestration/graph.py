"""The discovered assets, and their selection and order, which are Dagster's."""

from collections.abc import Iterable, Sequence
from functools import cache

import dagster as dg
from dagster._core.definitions.assets.graph.asset_graph import AssetGraph

from delicious_assets import discovery
from delicious_assets.errors import InputError, did_you_mean
from delicious_assets.orchestration.step import LIVE, STEP_OF_TABLE, Step

JOB = "update_study"


@cache
def assets() -> Sequence[dg.AssetsDefinition]:
    found = dg.load_assets_from_modules(discovery.modules("assets"))
    return [asset for asset in found if isinstance(asset, dg.AssetsDefinition)]


@cache
def _asset_graph() -> AssetGraph:
    return AssetGraph.from_assets(assets())


def steps(only: Iterable[str] = ()) -> list[Step]:
    """In order, the steps of some assets or groups and all that they are made from; by default all."""
    graph = _asset_graph()
    selections = [_selection(name) for name in only] or [dg.AssetSelection.all()]
    keys = set().union(*(selection.upstream().resolve(graph) for selection in selections))
    ordered = (STEP_OF_TABLE[key.path[-1]] for key in graph.toposorted_asset_keys if key in keys)
    return list(dict.fromkeys(ordered))


def step_of(table: str) -> Step:
    assets()
    return STEP_OF_TABLE[table]


def by_group() -> dict[str, list[Step]]:
    """The steps of each group. A group stands where its last step runs."""
    groups = reversed(dict.fromkeys(step.group for step in reversed(steps())))
    return {group: [step for step in steps() if step.group == group] for group in groups}


def asset_keys(chosen: Iterable[Step]) -> list[dg.AssetKey]:
    return [dg.AssetKey(table) for step in chosen for table in step.tables]


def _selection(name: str) -> dg.AssetSelection:
    if name == LIVE:
        return dg.AssetSelection.tag(LIVE, "")
    paths = _asset_graph().all_group_names
    if matching := [path for path in paths if name in (path, *path.split("/"))]:
        return dg.AssetSelection.groups(*matching)
    if name in STEP_OF_TABLE:
        return dg.AssetSelection.assets(name)
    groups = sorted({path.rpartition("/")[2] for path in paths})
    hint = did_you_mean(name, [LIVE, *groups, *STEP_OF_TABLE]) or f"The groups are {', '.join(groups)}."
    raise InputError(f"There is no asset or group {name}. {hint}")


def step_named(name: str) -> Step:
    return next(step for step in steps() if step.name == name)
