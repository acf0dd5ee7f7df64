"""Settings of the simulations."""

from typing import Annotated

from pydantic import Field

from delicious_assets.settings import Section
from delicious_assets.settings.semantics import Scenario


class SimulationSettings(Section):
    """These settings choose the scenarios to run. Each is cached, so adding one computes only that one."""

    scenarios: dict[Annotated[str, Field(pattern=r"^[\w-]{1,60}$")], Scenario] = Field(
        default={}, max_length=100
    )
    """Your own scenarios, as `[simulation.scenarios.NAME]`. One with a built-in name replaces that one."""
    standard: bool = True
    """Run `main`, the paper's main case, and `zipf`, its null model. A study of under 30 posts, which has
    no tag to compare with them, skips them unless it asks for other scenarios too.
    """
    paper: bool = False
    """Run the scenarios of the paper's figures S4 to S8, at the paper's sizes."""


SETTINGS = {"simulation": SimulationSettings}
