"""Everything that the paper measures on the posts around a tag, real or simulated."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl
from scipy import sparse

from delicious_assets.compute import engine
from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Query, Rows
from delicious_assets.compute.sparse.rows import row_of_entries
from delicious_assets.compute.spilling import SpillBuffer
from delicious_assets.semantics.focus.selection import as_tag_posts
from delicious_assets.semantics.focus.settings import DEFAULTS, NetworkSettings
from delicious_assets.semantics.measures.cooccurrence import cooccurrence, edges_of
from delicious_assets.semantics.measures.curves import (
    Curve,
    as_rows,
    distribution,
    log_steps,
    slope,
    spectrum,
    thinned,
)
from delicious_assets.semantics.measures.network import NodeMeasures, node_measures
from delicious_assets.semantics.measures.similarity import Similarities, similarities
from delicious_assets.semantics.posts import Array, NamedPosts, TagPosts

# Heaps' law is fitted from here on: the first few posts say more about their authors than about the tag.
_FIRST_FITTED_POST = 10
# An exponent of fewer tags is that of a few steps.
_BYTES_AN_EDGE = 64
_MIN_VOCABULARY = 10
# "High degree" is the top tenth of the nodes by degree.
_HIGH_DEGREE_QUANTILE = 0.9


class Measured(Result):
    """A network with its measures."""

    posts: TagPosts
    weights: sparse.csr_array
    nodes: NodeMeasures
    similarity: Similarities

    def _shown(self) -> Iterator[tuple[str, object]]:
        return ((f"summary()[{name!r}]", value) for name, value in self.summary().row(0, named=True).items())

    def growth(self) -> Curve:
        """The vocabulary after 1, 2, ... posts, at forty points a decade and at the last post."""
        steps = log_steps(len(self.posts))
        return Curve("vocabulary", steps, steps, self.posts.vocabulary(steps), count=steps)

    def curves(self) -> list[Curve]:
        """Every distribution and spectrum, raw and binned."""
        nodes, (a, b, weight) = self.nodes, edges_of(self.weights)
        frequencies = np.sort(self.posts.frequencies)[::-1]
        histogram = self.similarity
        bins = np.arange(len(histogram.counts))
        cosines = Curve(
            "similarity", bins, histogram.centres, histogram.shares, histogram.counts, is_binned=True
        )
        return [
            *spectrum("frequency_by_rank", np.arange(1, len(frequencies) + 1), frequencies),
            *distribution("post_length", self.posts.lengths + 1),
            *distribution("degree", nodes.degree),
            *distribution("strength", nodes.strength),
            *distribution("weight", weight),
            *spectrum("strength_by_degree", nodes.degree, nodes.strength),
            *spectrum("clustering", nodes.degree, nodes.clustering),
            *spectrum("weighted_clustering", nodes.degree, nodes.weighted_clustering),
            *spectrum("knn", nodes.degree, nodes.knn),
            *spectrum("weighted_knn", nodes.degree, nodes.weighted_knn),
            *spectrum("weight_by_degrees", nodes.degree[a] * nodes.degree[b], weight),
            *([cosines] if histogram.counts.any() else []),
        ]

    def summary(self) -> pl.DataFrame:
        """One row of sizes, exponents and means. A figure that the network cannot support is null."""
        nodes = self.nodes
        heaps, zipf = heaps_exponent(self.posts), zipf_exponent(self.posts)
        is_high = nodes.degree >= 2
        if is_high.any():
            is_high &= nodes.degree >= np.quantile(nodes.degree, _HIGH_DEGREE_QUANTILE)
        is_low = nodes.degree <= (np.median(nodes.degree) if len(nodes.degree) else 0)
        sizes = {
            "posts": len(self.posts),
            "vocabulary": len(self.posts.labels),
            "nodes": len(nodes.degree),
            "edges": self.weights.nnz // 2,
            "total_weight": int(nodes.strength.sum()) // 2,
            "similarity_pairs": int(self.similarity.counts.sum()),
        }
        figures = {
            "heaps_exponent": heaps,
            "zipf_exponent": zipf,
            "heaps_from_zipf": min(1 / zipf, 1.0) if zipf else None,
            "mean_clustering": _ratio(nodes.clustering, np.ones(len(nodes.degree))),
            "mean_weighted_clustering": _ratio(nodes.weighted_clustering, np.ones(len(nodes.degree))),
            "degree_variation": _variation(nodes.degree),
            "strength_variation": _variation(nodes.strength),
            "weight_variation": _variation(self.weights.data),
            "low_strength_exponent": slope(nodes.degree[is_low], nodes.strength[is_low]),
            "strength_exponent": slope(nodes.degree[is_high], nodes.strength[is_high]),
            "knn_exponent": slope(nodes.degree, nodes.knn),
            "clustering_ratio": _ratio(nodes.weighted_clustering[is_high], nodes.clustering[is_high]),
            "knn_ratio": _ratio(nodes.weighted_knn[is_high], nodes.knn[is_high]),
            **_shape(self.similarity),
            "similarity_error": self.similarity.error,
        }
        schema = dict.fromkeys(sizes, pl.Int64) | dict.fromkeys(figures, pl.Float64)
        return pl.DataFrame([sizes | figures], schema=schema)


@analysis()
def measure(
    posts: TagPosts | Rows, tag: str | None = None, *, settings: NetworkSettings = DEFAULTS, seed: int = 0
) -> Measured:
    """Build and measure the network of one tag's posts, or of those in a frame of posts that have `tag`."""
    posts = as_tag_posts(posts, tag, max_tags=settings.max_tags)
    weights = cooccurrence(posts, include_focus=settings.include_focus)
    similarity = similarities(
        weights, exact_nodes=settings.exact_nodes, sampled_pairs=settings.sampled_pairs, seed=seed
    )
    sampled = f"From {settings.sampled_pairs:,} random pairs of nodes." if similarity.error else None
    return Measured(
        posts, weights, node_measures(weights), similarity, notes=collect_notes(similarity=sampled)
    )


def network_tables(
    named: NamedPosts, measured: Measured, *, raw_points: int = DEFAULTS.raw_points
) -> dict[str, Rows]:
    """A measured network as rows: edges, nodes, growth, curves and summary."""
    nodes = len(measured.nodes.degree)
    names = pl.concat([named.names, pl.Series([named.focus])]).head(nodes)
    growth = measured.growth()
    return {
        "edges": _named_edges(measured.weights, names),
        "nodes": pl.DataFrame({"node": names, **vars(measured.nodes)}).with_columns(
            pl.when(pl.col("degree") > 0).then(pl.col("knn", "weighted_knn")),
            posts=np.append(named.posts.frequencies, len(named.posts))[:nodes],
            is_focus=pl.col("node") == named.focus,
        ),
        "growth": pl.DataFrame({"posts": growth.x, "vocabulary": growth.y}),
        "curves": as_rows([thinned(curve, points=raw_points) for curve in measured.curves()]),
        "summary": measured.summary(),
    }


def heaps_exponent(posts: TagPosts) -> float | None:
    """The slope of log vocabulary on log posts, from the tenth post. None below 30 posts or 10 tags."""
    if len(posts) < 3 * _FIRST_FITTED_POST or len(posts.labels) < _MIN_VOCABULARY:
        return None
    steps = log_steps(len(posts))
    steps = steps[steps >= _FIRST_FITTED_POST]
    return slope(steps, posts.vocabulary(steps))


def zipf_exponent(posts: TagPosts) -> float | None:
    """Minus the slope of log frequency on log rank. Log-spaced ranks keep tags used once from ruling."""
    frequencies = np.sort(posts.frequencies)[::-1]
    if len(frequencies) < _MIN_VOCABULARY:
        return None
    ranks = log_steps(len(frequencies))
    falling = slope(ranks, frequencies[ranks - 1])
    return None if falling is None else abs(falling)


def _named_edges(weights: sparse.csr_array, names: pl.Series) -> Query:
    """Each edge once, with its names in order. They are named a block of rows at a time."""
    place, ordered, edges = names.rank("ordinal").to_numpy() - 1, names.sort(), SpillBuffer()
    firsts = np.flatnonzero(
        np.diff(weights.indptr[:-1] // (1 + engine.block_bytes() // _BYTES_AN_EDGE), prepend=-1)
    )
    for first, end in pairwise([0, *firsts[1:], len(names)]):
        rows = weights[first:end]
        a, b = place[first + row_of_entries(rows)], place[rows.indices]
        ends = {"tag_a": ordered.gather(a[a < b]), "tag_b": ordered.gather(b[a < b])}
        edges.add(pl.DataFrame(ends).with_columns(weight=rows.data[a < b].astype(np.int64)))
    return edges.rows()


def _ratio(above: Array, below: Array) -> float | None:
    return float(above.sum() / below.sum()) if below.any() else None


def _variation(values: Array) -> float | None:
    return float(values.std() / values.mean()) if values.any() else None


def _shape(histogram: Similarities) -> dict[str, float | None]:
    """The mean, peak and skewness of the similarities, from their histogram."""
    x, share = histogram.centres, histogram.shares
    mean, filled = float(np.sum(x * share)), np.count_nonzero(share)
    variance, third = (np.sum((x - mean) ** power * share) for power in (2, 3))
    return {
        "similarity_mean": mean if filled else None,
        "similarity_peak": float(x[share.argmax()]) if filled else None,
        "similarity_skewness": float(third / variance**1.5) if filled > 1 else None,
    }
