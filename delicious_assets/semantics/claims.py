"""The paper's claims about co-occurrence networks, each tested on one measured figure."""

from dataclasses import dataclass

import polars as pl

# Below this a slope or a ratio rests on a handful of nodes.
MIN_NODES = 50


@dataclass(frozen=True)
class Claim:
    name: str
    statement: str
    figure: str
    """The column of a network's summary that decides it."""
    threshold: float
    is_above: bool


CLAIMS = (
    Claim("sublinear_growth", "The vocabulary grows more slowly than the posts", "heaps_exponent", 1, False),
    Claim(
        "superlinear_strength",
        "At high degree, strength grows faster than degree",
        "strength_exponent",
        1,
        True,
    ),
    Claim(
        "disassortative", "Tags of higher degree have neighbours of lower degree", "knn_exponent", 0, False
    ),
    Claim(
        "weighted_clustering",
        "At high degree, weighted clustering is above unweighted",
        "clustering_ratio",
        1,
        True,
    ),
    Claim(
        "weighted_knn",
        "At high degree, weighted neighbours' degree is above unweighted",
        "knn_ratio",
        1,
        True,
    ),
    Claim(
        "skewed_similarity",
        "Similarities are more skewed than the null model's",
        "similarity_skewness",
        0,
        True,
    ),
)


def judge_claims(summaries: pl.DataFrame) -> pl.DataFrame:
    """One row for each claim and each row of `summaries`, which has a `network` column.

    Skewness is held against the highest among the `null:` networks. The verdict is null where there is none,
    where the figure is missing, and for networks under `MIN_NODES` nodes.
    """
    null_skew = pl.col("similarity_skewness").filter(pl.col("network").str.starts_with("null:")).max()
    judged = []
    for claim in CLAIMS:
        value = pl.col(claim.figure)
        threshold = null_skew if claim.name == "skewed_similarity" else pl.lit(float(claim.threshold))
        # Rounding keeps an exponent of exactly 1 from passing or failing by its last bit.
        margin = (value - threshold).round(9) * (1 if claim.is_above else -1)
        judged.append(
            summaries.select(
                "network",
                claim=pl.lit(claim.name),
                statement=pl.lit(claim.statement),
                figure=pl.lit(claim.figure),
                value=value,
                threshold=threshold,
                is_upheld=pl.when(pl.col("nodes") >= MIN_NODES).then(margin > 0),
            )
        )
    return pl.concat(judged)
