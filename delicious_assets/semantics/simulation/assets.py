"""Steps that run the random-walk and null-model scenarios, caching each one separately."""

from functools import partial

import numpy as np
import polars as pl

from delicious_assets.build import StepCache, TableResult, Tables, table_asset
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.by_network import concat_networks
from delicious_assets.semantics.focus import selection
from delicious_assets.semantics.focus.settings import MEASUREMENT_KEYS, NetworkSettings
from delicious_assets.semantics.measures.claims import MIN_POSTS
from delicious_assets.semantics.simulation.ensemble import simulate
from delicious_assets.semantics.simulation.presets import chosen_scenarios, scenario_table
from delicious_assets.semantics.simulation.scenarios import network_name
from delicious_assets.semantics.simulation.settings import SimulationSettings
from delicious_assets.settings.semantics import Scenario
from delicious_assets.study.folder import StudyFolder

_FIELD_OF_TABLE = {
    "simulated_posts": "posts",
    "simulation_runs": "runs",
    "simulation_bands": "bands",
    "simulation_theory": "theory",
    "substrate_rings": "rings",
}


@table_asset(group="tags_as_walks/simulation")
def scenario_lengths(posts: Query, settings: SimulationSettings, networks: NetworkSettings) -> TableResult:
    """Count the posts by length for each tag from which a scenario takes its post lengths."""
    tags = [selection.normalize_tag(scenario.tag) for scenario in settings.scenarios.values() if scenario.tag]
    if not tags:
        return TableResult(None, "No simulation copies the lengths of its posts from a real tag.")
    return TableResult(selection.post_lengths(posts, tags, max_tags=networks.max_tags), None)


def _is_too_small_to_compare(study: StudyFolder) -> bool:
    """Return whether only the standard scenarios are asked for, and no tag could be compared with them."""
    settings, posts = study.settings.of(SimulationSettings), study.store.manifest("posts")
    is_default = settings.standard and not (settings.paper or settings.scenarios)
    return is_default and (posts is None or posts.rows < MIN_POSTS)


def outside_facts(study: StudyFolder) -> dict[str, str]:
    """Return the facts that also rerun the step: whether the study is too small, and edge lists' digests."""
    scenarios = study.settings.of(SimulationSettings).scenarios
    return {"the study's size": "too small" if _is_too_small_to_compare(study) else "large enough"} | {
        f"the edge list of {name}": study.digest(study.resolve(scenario.edge_list))
        for name, scenario in scenarios.items()
        if scenario.edge_list is not None
    }


def every_scenario_has_its_runs_and_posts(simulation_runs: Query, scenarios: Query) -> Rows:
    """Each scenario made as many runs and posts as it asked for, and one run is its example."""
    return sql(
        """FROM scenarios ANTI JOIN (
               SELECT network, count(*) AS runs, min(posts) AS posts FROM simulation_runs
               GROUP BY ALL HAVING count(*) FILTER (is_example) = 1
           ) USING (network, runs, posts)""",
        scenarios=scenarios,
        simulation_runs=simulation_runs,
    )


@table_asset(
    group="tags_as_walks/simulation",
    tables=["scenarios", *_FIELD_OF_TABLE],
    checks=[every_scenario_has_its_runs_and_posts],
    watch=outside_facts,
)
def simulations(
    scenario_lengths: Query,
    settings: SimulationSettings,
    networks: NetworkSettings,
    seed: int,
    study: StudyFolder,
    cache: StepCache,
) -> Tables:
    """Run every requested scenario, except those that take their lengths from a tag that has no posts."""
    requested = chosen_scenarios(settings)
    if _is_too_small_to_compare(study):
        raise TooLittleData(
            f"The standard scenarios are compared with tags of {MIN_POSTS} posts or more, and the study has "
            "fewer. `delicious simulate` runs them without data."
        )
    simulate_with_settings = partial(
        simulate, seed=seed, **{key: getattr(networks, key) for key in MEASUREMENT_KEYS}
    )
    lengths = scenario_lengths.pl()

    def run_scenario(scenario: Scenario) -> dict[str, pl.DataFrame]:
        """Simulate one scenario, or load it from the cache, and return its tables by name."""
        tag_lengths = lengths.filter(tag=selection.normalize_tag(scenario.tag or ""))
        counts = np.bincount(tag_lengths["length"], tag_lengths["posts"])
        edge_list_digest = scenario.edge_list and study.digest(study.resolve(scenario.edge_list))
        key = [
            scenario.model_dump(exclude={"edge_list"}),
            edge_list_digest,
            counts.tolist(),
            simulate_with_settings.keywords,
        ]
        return cache.frames(
            key, lambda: simulate_with_settings(scenario, tag_lengths=counts, folder=study.folder).tables()
        )

    runnable = {
        name: scenario
        for name, scenario in requested.items()
        if scenario.tag is None or selection.normalize_tag(scenario.tag) in lengths["tag"]
    }
    skipped = ", ".join(name for name in requested if name not in runnable)
    note = f"Not run, since no post has the tag that gives their lengths: {skipped}." if skipped else None
    if not runnable:
        raise TooLittleData(
            note or "No scenario is asked for. Set simulation.standard or simulation.scenarios."
        )
    results = {network_name(name, scenario): run_scenario(scenario) for name, scenario in runnable.items()}
    tables = {
        table: TableResult(concat_networks(results, part), note) for table, part in _FIELD_OF_TABLE.items()
    }
    return {"scenarios": TableResult(scenario_table(runnable), note), **tables}
