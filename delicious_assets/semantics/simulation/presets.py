"""Built-in scenarios: the paper's main case, its null model, and those of its figures S4 to S8.

Where the paper gives no value (the number of walks in S4 and S8, the fixed lengths in S4, the sizes and Zipf
exponents in S8, the shortest walk) the value here is ours.
"""

from typing import Any

import polars as pl

from delicious_assets.semantics.simulation.scenarios import describe_lengths, describe_source, network_name
from delicious_assets.semantics.simulation.settings import SimulationSettings
from delicious_assets.settings.semantics import Scenario

STANDARD_SCENARIOS = {"main": Scenario(), "zipf": Scenario(model="zipf", posts=10_000, runs=5)}

_S4_LEFT: dict[str, Any] = {"nodes": 500_000, "posts": 100_000, "runs": 5}
_S4_RIGHT = _S4_LEFT | {"substrate": "configuration", "gamma": 2.8}
# Only a shortest walk of 4 gives the sizes that the paper reports for S5.
_S5: dict[str, Any] = {"substrate": "configuration", "gamma": 2.3, "nodes": 500_000, "min_length": 4}
_S7: dict[str, Any] = {"substrate": "erdos_renyi", "nodes": 100_000, "degree": 5, "posts": 10_000}
_S8: dict[str, Any] = {"nodes": 100_000, "posts": 50_000, "runs": 5}

SCENARIOS_BY_FIGURE = {
    "S4": {
        "s4_ws_length3": Scenario(**_S4_LEFT, lengths="fixed", length=3),
        "s4_ws_length5": Scenario(**_S4_LEFT, lengths="fixed", length=5),
        "s4_ws_broad": Scenario(**_S4_LEFT),
        "s4_ucm_length3": Scenario(**_S4_RIGHT, lengths="fixed", length=3),
        "s4_ucm_length5": Scenario(**_S4_RIGHT, lengths="fixed", length=5),
        "s4_ucm_broad": Scenario(**_S4_RIGHT),
    },
    "S5": {"s5_10000": Scenario(**_S5, posts=10_000), "s5_50000": Scenario(**_S5, posts=50_000)},
    "S6": {"s6": Scenario(posts=100_000, lengths="fixed", length=5)},
    "S7": {
        "s7_length5": Scenario(**_S7, lengths="fixed", length=5),
        "s7_exponent4": Scenario(**_S7, length_exponent=4),
        "s7_exponent3": Scenario(**_S7, length_exponent=3),
    },
    "S8": {
        "s8_er": Scenario(**_S8, substrate="erdos_renyi", degree=5),
        "s8_ws": Scenario(**_S8),
        "s8_ucm": Scenario(**_S8, substrate="configuration"),
        "s8_dms": Scenario(**_S8, substrate="dms"),
        "s8_zipf10": Scenario(**_S8, model="zipf", zipf_exponent=1.0),
        "s8_zipf15": Scenario(**_S8, model="zipf", zipf_exponent=1.5),
    },
}
PAPER_SCENARIOS = {
    name: scenario for scenarios in SCENARIOS_BY_FIGURE.values() for name, scenario in scenarios.items()
}
PRESETS = STANDARD_SCENARIOS | PAPER_SCENARIOS


def chosen_scenarios(settings: SimulationSettings) -> dict[str, Scenario]:
    """Return the built-in and user-defined scenarios that the settings ask for, by name."""
    return (
        (STANDARD_SCENARIOS if settings.standard else {})
        | (PAPER_SCENARIOS if settings.paper else {})
        | settings.scenarios
    )


def paper_figure_of(name: str, scenario: Scenario) -> str | None:
    """Return the paper's figure that a scenario reproduces, or None if it has none or a user redefined it."""
    return next(
        (figure for figure, members in SCENARIOS_BY_FIGURE.items() if members.get(name) == scenario), None
    )


def scenario_table(scenarios: dict[str, Scenario]) -> pl.DataFrame:
    """Describe each scenario in one row of the `scenarios` table."""
    rows = [
        {
            "network": network_name(name, scenario),
            "scenario": name,
            "figure": paper_figure_of(name, scenario),
            "model": scenario.model,
            "substrate": scenario.substrate if scenario.model == "walk" else None,
            "source": describe_source(scenario),
            "lengths": describe_lengths(scenario),
            "posts": scenario.posts,
            "runs": scenario.runs,
            "settings": scenario.model_dump_json(exclude={"edge_list"}),
        }
        for name, scenario in scenarios.items()
    ]
    return pl.DataFrame(rows, schema_overrides={"figure": pl.String, "substrate": pl.String})
