"""This module describes the search for collusion to a reader outside the study, from the settings used."""

from collections.abc import Mapping
from typing import Any

from delicious_assets.views.words import count_phrase


def _describe_search(used: Mapping[str, Any]) -> str:
    """Return a paragraph on how rings were found. `used` has the settings that the search read."""
    rate, crowd, months = (
        used.get(f"collusion.{key}") for key in ("false_discovery_rate", "crowd", "min_months")
    )
    sentences = [
        "Rings were found by testing whether accounts posted the same links, reposts, images, rare sets of "
        "tags or near-identical texts more often, or closer in time, than chance would produce, given how "
        "active each account was and how popular each thing was.",
        rate
        and f"Pairs were flagged at a false discovery rate of {100 * rate:g}% (Benjamini-Yekutieli), which "
        "allows for testing every pair.",
        crowd
        and f"What more than {crowd:,} accounts posted within a time scale was no evidence at that scale.",
        months
        and "A pair whose posts were over an hour apart needed common posts in at least "
        f"{count_phrase(months, 'month')}, unless it was part of a group that posted in lockstep or from one "
        "pool of texts.",
        "A ring is a dense group of flagged pairs, so not every two members need have acted together.",
        "The test shows that accounts acted alike. It does not show why, or who runs them: a newsroom's "
        "accounts or a shared scheduling tool can look the same.",
    ]
    return " ".join(filter(None, sentences))


METHODS = {"collusion_rings": _describe_search}
