"""All declared steps, in an order in which they can run, and the selection of some of them by name."""

from collections.abc import Iterable
from functools import cache
from graphlib import TopologicalSorter

from delicious_assets import discovery
from delicious_assets.build.step import LIVE, STEP_OF_TABLE, Step
from delicious_assets.errors import InputError, did_you_mean

PAPERS = "papers"
"""The name that selects what the two papers describe, and those assets' tag."""

# One table of each last step. Fitting walks to a tag is left out, as Cattuto et al. say that they did not.
_TABLES_OF_PAPERS = (
    # Chen et al. 2008, sections 3.1 to 5.
    *("distribution_fits", "posts_per_fan", "activity_clusters", "collusion_summary"),
    *("surprising_users", "surprising_bookmarks", "surprising_tags", "popularity_tree", "paper_link_scores"),
    # Cattuto et al. 2009.
    *("network_claims", "growth_steps", "similarity_comparison"),
)


def steps(only: Iterable[str] = ()) -> list[Step]:
    """Return, in order, the steps of the named tables or groups and all that is upstream; by default all."""
    return _with_parents({step for name in only for step in _select(name)} or set(_all_steps()))


def steps_behind(tables: Iterable[str]) -> list[Step]:
    """Return, in order, the steps of these tables and all that is upstream. No name is taken as a group."""
    return _with_parents(set(map(step_of, tables)))


def _with_parents(selected: set[Step]) -> list[Step]:
    """Return, in order, some steps and all that is upstream of them."""
    for step in reversed(_all_steps()):
        if step in selected:
            selected |= {STEP_OF_TABLE[table] for table in step.parents}
    return [step for step in _all_steps() if step in selected]


def step_of(table: str) -> Step:
    """Return the step that makes a table."""
    _all_steps()
    return STEP_OF_TABLE[table]


def step_named(name: str) -> Step:
    """Return the step whose function has this name."""
    return next(step for step in _all_steps() if step.name == name)


@cache
def selections() -> dict[str, list[Step]]:
    """Return the steps of each named selection. `--only` takes its name, and its assets have it as a tag."""
    return {LIVE: [step for step in _all_steps() if step.is_live], PAPERS: steps_behind(_TABLES_OF_PAPERS)}


def by_group() -> dict[str, list[Step]]:
    """Return the steps of each group. The groups are in the order in which their last steps run."""
    groups = reversed(dict.fromkeys(step.group for step in reversed(steps())))
    return {group: [step for step in steps() if step.group == group] for group in groups}


@cache
def _all_steps() -> list[Step]:
    """Import every `assets` module, and sort the steps by their depth and then by their tables' names."""
    discovery.import_modules("assets")
    sorter = TopologicalSorter({table: step.parents for table, step in STEP_OF_TABLE.items()})
    sorter.prepare()
    tables: list[str] = []
    while level := sorted(sorter.get_ready()):
        tables += level
        sorter.done(*level)
    return list(dict.fromkeys(STEP_OF_TABLE[table] for table in tables))


def _select(name: str) -> list[Step]:
    """Return the steps that a name stands for: a named selection, a question, a group or a table."""
    if name in selections():
        return selections()[name]
    if grouped := [s for s in _all_steps() if name in (s.question, s.group, f"{s.question}/{s.group}")]:
        return grouped
    if name in STEP_OF_TABLE:
        return [STEP_OF_TABLE[name]]
    groups = sorted({step.group for step in _all_steps()})
    hint = (
        did_you_mean(name, [*selections(), *groups, *STEP_OF_TABLE]) or f"The groups are {', '.join(groups)}."
    )
    raise InputError(f"There is no asset or group {name}. {hint}")
