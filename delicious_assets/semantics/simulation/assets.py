"""Scenarios of random walks and of the null model, each kept on its own."""

from functools import partial

import numpy as np
import polars as pl

from delicious_assets.build import StepCache, TableResult, Tables, table_asset
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.by_network import stacked
from delicious_assets.semantics.focus import selection
from delicious_assets.semantics.focus.settings import MEASURING, NetworkSettings
from delicious_assets.semantics.simulation.ensemble import simulate
from delicious_assets.semantics.simulation.presets import chosen_scenarios, scenario_table
from delicious_assets.semantics.simulation.scenarios import network_name
from delicious_assets.semantics.simulation.settings import SimulationSettings
from delicious_assets.settings.semantics import Scenario
from delicious_assets.study.folder import StudyFolder

_PARTS = {
    "simulated_posts": "posts",
    "simulation_runs": "runs",
    "simulation_bands": "bands",
    "simulation_theory": "theory",
    "substrate_rings": "rings",
}


@table_asset(group="tags_as_walks/simulation")
def scenario_lengths(posts: Query, settings: SimulationSettings, networks: NetworkSettings) -> TableResult:
    tags = [selection.as_stored(scenario.tag) for scenario in settings.scenarios.values() if scenario.tag]
    if not tags:
        return TableResult(None, "No scenario in simulation.scenarios takes its lengths from a tag.")
    return TableResult(selection.post_lengths(posts, tags, max_tags=networks.max_tags), None)


def edge_lists(study: StudyFolder) -> dict[str, str]:
    """The content of each scenario's own edge list."""
    scenarios = study.settings.of(SimulationSettings).scenarios
    return {
        f"the edge list of {name}": study.digest(study.resolve(scenario.edge_list))
        for name, scenario in scenarios.items()
        if scenario.edge_list is not None
    }


def every_scenario_has_its_runs_and_posts(simulation_runs: Query, scenarios: Query) -> Rows:
    """Each scenario made as many runs and posts as it asked for, and one run is its example."""
    return sql(
        """FROM scenarios ANTI JOIN (
               SELECT network, count(*) AS runs, min(posts) AS posts FROM made
               GROUP BY ALL HAVING count(*) FILTER (is_example) = 1
           ) USING (network, runs, posts)""",
        scenarios=scenarios,
        made=simulation_runs,
    )


@table_asset(
    group="tags_as_walks/simulation",
    tables=["scenarios", *_PARTS],
    checks=[every_scenario_has_its_runs_and_posts],
    watch=edge_lists,
)
def simulations(
    scenario_lengths: Query,
    settings: SimulationSettings,
    networks: NetworkSettings,
    seed: int,
    study: StudyFolder,
    cache: StepCache,
) -> Tables:
    simulating = partial(simulate, seed=seed, **{key: getattr(networks, key) for key in MEASURING})
    lengths = scenario_lengths.pl()

    def run(scenario: Scenario) -> dict[str, pl.DataFrame]:
        own = lengths.filter(tag=selection.as_stored(scenario.tag or ""))
        counts = np.bincount(own["length"], own["posts"])
        graph = scenario.edge_list and study.digest(study.resolve(scenario.edge_list))
        key = [scenario.model_dump(exclude={"edge_list"}), graph, counts.tolist(), simulating.keywords]
        return cache.frames(
            key, lambda: simulating(scenario, tag_lengths=counts, folder=study.folder).tables()
        )

    asked = chosen_scenarios(settings)
    possible = {
        name: s for name, s in asked.items() if s.tag is None or selection.as_stored(s.tag) in lengths["tag"]
    }
    skipped = ", ".join(name for name in asked if name not in possible)
    note = f"Not run, since no post has the tag that gives their lengths: {skipped}." if skipped else None
    if not possible:
        raise TooLittleData(
            note or "No scenario is asked for. Set simulation.standard or simulation.scenarios."
        )
    found = {network_name(name, scenario): run(scenario) for name, scenario in possible.items()}
    tables = {table: TableResult(stacked(found, part), note) for table, part in _PARTS.items()}
    return {"scenarios": TableResult(scenario_table(possible), note), **tables}
