"""The claims of Cattuto et al. about co-occurrence networks, each tested on one summary statistic."""

from dataclasses import dataclass
from typing import Literal

import polars as pl
import polars.selectors as cs

from delicious_assets.compute.engine import Query, sql

# In a smaller network, a slope, a ratio or a curve rests on a handful of nodes or on a few posts' cliques.
MIN_NODES, MIN_POSTS = 50, 30
IS_LARGE_ENOUGH = (pl.col("nodes") >= MIN_NODES) & (pl.col("posts") >= MIN_POSTS)
TOO_SMALL_NOTE = (
    f"A tag's network is drawn and judged only if it has {MIN_NODES} tags, from {MIN_POSTS} posts."
)


@dataclass(frozen=True)
class Claim:
    """One of the paper's claims, stated as a summary statistic being above or below a threshold."""

    name: str
    statement: str
    figure: str
    """The column of a network's summary that decides the claim."""
    side: Literal["above", "below"]
    threshold: pl.Expr


_ZERO, _ONE = pl.lit(0.0), pl.lit(1.0)
_IS_NULL_MODEL = pl.col("network").str.starts_with("null:")

CLAIMS = (
    Claim(
        "sublinear_growth", "The vocabulary grows more slowly than the posts", "heaps_exponent", "below", _ONE
    ),
    Claim(
        "superlinear_strength",
        "At high degree, strength grows faster than degree",
        "strength_exponent",
        "above",
        _ONE,
    ),
    Claim(
        "disassortative",
        "Tags of higher degree have neighbours of lower degree",
        "knn_exponent",
        "below",
        _ZERO,
    ),
    Claim(
        "weighted_clustering",
        "At high degree, weighted clustering is above unweighted",
        "clustering_ratio",
        "above",
        _ONE,
    ),
    Claim(
        "weighted_knn",
        "At high degree, weighted neighbours' degree is above unweighted",
        "knn_ratio",
        "above",
        _ONE,
    ),
    Claim(
        "skewed_similarity",
        "Similarities are more skewed than the null model's",
        "similarity_skewness",
        "above",
        pl.col("similarity_skewness").filter(_IS_NULL_MODEL).max(),
    ),
)


def large_networks(focus_tags: Query, network_summary: Query) -> list[str]:
    """Return the focus tags' networks that have `MIN_NODES` and `MIN_POSTS`, by name, most used tag first."""
    ranked = sql(
        "SELECT summary.* FROM focus JOIN summary USING (network) ORDER BY rank",
        focus=focus_tags,
        summary=network_summary,
    )
    return ranked.pl().filter(IS_LARGE_ENOUGH)["network"].to_list()


def judge_claims(summaries: pl.DataFrame) -> pl.DataFrame:
    """Test every claim on every row of `summaries`, and return rows of the `network_claims` table.

    Skewness is compared with the highest skewness among the `null:` networks. `is_upheld` is null if there is
    no such network, if the statistic is missing, or if the network is too small.
    """
    verdicts = []
    for claim in CLAIMS:
        value = pl.col(claim.figure)
        # Rounding keeps an exponent of exactly 1 from passing or failing by its last bit.
        margin = (value - claim.threshold).round(9) * (1 if claim.side == "above" else -1)
        verdicts.append(
            summaries.select(
                "network",
                claim=pl.lit(claim.name),
                statement=pl.lit(claim.statement),
                figure=pl.lit(claim.figure),
                value=value,
                threshold=claim.threshold,
                is_upheld=pl.when(IS_LARGE_ENOUGH).then(margin > 0),
            )
        )
    return pl.concat(verdicts)


def judge_networks(summaries: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    """Test the claims on the real networks and on the walk scenarios, leaving the null models out.

    A scenario is judged by the median of its runs, because one run is noisy.
    """
    medians = runs.group_by("network").agg(cs.numeric().median())
    real = summaries.join(medians, on="network", how="anti")
    return judge_claims(pl.concat([real, medians], how="diagonal_relaxed").sort("network")).remove(
        _IS_NULL_MODEL
    )
