"""All the measures that the paper takes of a tag's posts, real or simulated."""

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
from delicious_assets.semantics.measures.cooccurrence import cooccurrence_matrix, edge_arrays
from delicious_assets.semantics.measures.curves import (
    Curve,
    curves_to_frame,
    distribution_curve,
    downsample_curve,
    log_log_slope,
    log_spaced_integers,
    mean_by_key_curve,
)
from delicious_assets.semantics.measures.network import NodeMeasures, node_measures
from delicious_assets.semantics.measures.similarity import SimilarityHistogram, similarity_histogram
from delicious_assets.semantics.posts import Array, NamedPosts, TagPosts

# Heaps' law is fitted from here on: the first few posts say more about their authors than about the tag.
_FIRST_FITTED_POST = 10
_FIRST_FITTED_VOCABULARY = 5
# With fewer tags than this, an exponent would be fitted to only a few jumps.
_MIN_VOCABULARY = 10
_BYTES_PER_EDGE = 64
# "High degree" is the top tenth of the nodes by degree.
_HIGH_DEGREE_QUANTILE = 0.9


class Measured(Result):
    """A tag's co-occurrence network, with its node measures and its histogram of cosine similarities."""

    posts: TagPosts
    weights: sparse.csr_array
    nodes: NodeMeasures
    similarity: SimilarityHistogram

    def _shown(self) -> Iterator[tuple[str, object]]:
        """Yield the summary statistics as the names and values to display when the result is printed."""
        return ((f"summary()[{name!r}]", value) for name, value in self.summary().row(0, named=True).items())

    def growth(self) -> Curve:
        """Return the curve of vocabulary against posts, at forty points a decade and at the last post."""
        steps = log_spaced_integers(len(self.posts))
        return Curve("vocabulary", steps, steps, self.posts.vocabulary(steps), count=steps)

    def curves(self, *, has_raw: bool = True) -> list[Curve]:
        """Return every distribution and every mean by degree or rank: binned and, with `has_raw`, raw."""
        nodes, (a, b, weight) = self.nodes, edge_arrays(self.weights)
        frequencies = np.sort(self.posts.frequencies)[::-1].copy()
        distributions = {
            "post_length": self.posts.lengths + 1,
            "degree": nodes.degree,
            "strength": nodes.strength,
            "weight": weight,
        }
        means = {
            "frequency_by_rank": (np.arange(1, len(frequencies) + 1), frequencies),
            "strength_by_degree": (nodes.degree, nodes.strength),
            "clustering": (nodes.degree, nodes.clustering),
            "weighted_clustering": (nodes.degree, nodes.weighted_clustering),
            "knn": (nodes.degree, nodes.knn),
            "weighted_knn": (nodes.degree, nodes.weighted_knn),
            "weight_by_degrees": (nodes.degree[a] * nodes.degree[b], weight),
        }
        curves = []
        for is_binned in (False, True) if has_raw else (True,):
            curves += [distribution_curve(*item, is_binned=is_binned) for item in distributions.items()]
            curves += [mean_by_key_curve(name, *pair, is_binned=is_binned) for name, pair in means.items()]
        if (cosines := self.similarity).counts.any():
            bins = np.arange(len(cosines.counts))
            curves.append(Curve("similarity", bins, cosines.centres, cosines.shares, cosines.counts, True))
        return curves

    def summary(self) -> pl.DataFrame:
        """Return one row of sizes, exponents and means. Those that cannot be computed are null."""
        nodes = self.nodes
        heaps, zipf = heaps_exponent(self.posts), zipf_exponent(self.posts)
        is_high_degree = nodes.degree >= 2
        if is_high_degree.any():
            is_high_degree &= nodes.degree >= np.quantile(nodes.degree, _HIGH_DEGREE_QUANTILE)
        is_low_degree = nodes.degree <= (np.median(nodes.degree) if len(nodes.degree) else 0)
        sizes = {
            "posts": len(self.posts),
            "vocabulary": len(self.posts.labels),
            "nodes": len(nodes.degree),
            "edges": self.weights.nnz // 2,
            "total_weight": int(nodes.strength.sum()) // 2,
            "similarity_pairs": int(self.similarity.counts.sum()),
        }
        statistics = {
            "heaps_exponent": heaps,
            "zipf_exponent": zipf,
            "heaps_from_zipf": min(1 / zipf, 1.0) if zipf else None,
            "mean_clustering": _ratio_of_sums(nodes.clustering, np.ones(len(nodes.degree))),
            "mean_weighted_clustering": _ratio_of_sums(nodes.weighted_clustering, np.ones(len(nodes.degree))),
            "degree_variation": _coefficient_of_variation(nodes.degree),
            "strength_variation": _coefficient_of_variation(nodes.strength),
            "weight_variation": _coefficient_of_variation(self.weights.data),
            "low_strength_exponent": log_log_slope(
                nodes.degree[is_low_degree], nodes.strength[is_low_degree]
            ),
            "strength_exponent": log_log_slope(nodes.degree[is_high_degree], nodes.strength[is_high_degree]),
            "knn_exponent": log_log_slope(nodes.degree, nodes.knn),
            "clustering_ratio": _ratio_of_sums(
                nodes.weighted_clustering[is_high_degree], nodes.clustering[is_high_degree]
            ),
            "knn_ratio": _ratio_of_sums(nodes.weighted_knn[is_high_degree], nodes.knn[is_high_degree]),
            **_similarity_statistics(self.similarity),
            "similarity_error": self.similarity.error,
        }
        schema = dict.fromkeys(sizes, pl.Int64) | dict.fromkeys(statistics, pl.Float64)
        return pl.DataFrame([sizes | statistics], schema=schema)


@analysis()
def measure(
    posts: TagPosts | Rows, tag: str | None = None, *, settings: NetworkSettings = DEFAULTS, seed: int = 0
) -> Measured:
    """Build and measure the network of one tag's posts, or of those in a frame of posts that have `tag`."""
    posts = as_tag_posts(posts, tag, max_tags=settings.max_tags)
    weights = cooccurrence_matrix(posts, include_focus=settings.include_focus)
    similarity = similarity_histogram(
        weights, exact_nodes=settings.exact_nodes, sampled_pairs=settings.sampled_pairs, seed=seed
    )
    sampled = f"From {settings.sampled_pairs:,} random pairs of nodes." if similarity.error else None
    return Measured(
        posts, weights, node_measures(weights), similarity, notes=collect_notes(similarity=sampled)
    )


def network_tables(
    named: NamedPosts, measured: Measured, *, raw_points: int = DEFAULTS.raw_points
) -> dict[str, Rows]:
    """Convert a measured network to five tables, keyed edges, nodes, growth, curves and summary."""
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
        "curves": curves_to_frame(
            [downsample_curve(curve, points=raw_points) for curve in measured.curves()]
        ),
        "summary": measured.summary(),
    }


def heaps_exponent(posts: TagPosts, *, span: int = 10) -> float | None:
    """Fit Heaps' law: return the slope of log vocabulary on log posts, from the tenth post on.

    The fit starts later if the vocabulary is still under five tags, whose first few multiply it by chance.
    Returns None unless the posts grow `span` times from there and have 10 tags.
    """
    if len(posts.labels) < _MIN_VOCABULARY:
        return None
    steps = log_spaced_integers(len(posts))
    steps = steps[(steps >= _FIRST_FITTED_POST) & (posts.vocabulary(steps) >= _FIRST_FITTED_VOCABULARY)]
    if not len(steps) or len(posts) < span * steps[0]:
        return None
    return log_log_slope(steps, posts.vocabulary(steps))


def zipf_exponent(posts: TagPosts) -> float | None:
    """Fit Zipf's law: return minus the slope of log frequency on log rank, or None for under 10 tags.

    Ranks are log-spaced, so that the many tags used once do not dominate the fit.
    """
    frequencies = np.sort(posts.frequencies)[::-1]
    if len(frequencies) < _MIN_VOCABULARY:
        return None
    ranks = log_spaced_integers(len(frequencies))
    fitted_slope = log_log_slope(ranks, frequencies[ranks - 1])
    return None if fitted_slope is None else abs(fitted_slope)


def _named_edges(weights: sparse.csr_array, names: pl.Series) -> Query:
    """Return each edge once as tag_a, tag_b and weight, where tag_a sorts before tag_b.

    The matrix is converted a block of rows at a time, to limit memory.
    """
    name_rank, sorted_names, edges = names.rank("ordinal").to_numpy() - 1, names.sort(), SpillBuffer()
    block_starts = np.flatnonzero(
        np.diff(weights.indptr[:-1] // (1 + engine.block_bytes() // _BYTES_PER_EDGE), prepend=-1)
    )
    for first, end in pairwise([0, *block_starts[1:], len(names)]):
        rows = weights[first:end]
        a, b = name_rank[first + row_of_entries(rows)], name_rank[rows.indices]
        ends = {"tag_a": sorted_names.gather(a[a < b]), "tag_b": sorted_names.gather(b[a < b])}
        edges.add(pl.DataFrame(ends).with_columns(weight=rows.data[a < b].astype(np.int64)))
    return edges.rows()


def _ratio_of_sums(numerator: Array, denominator: Array) -> float | None:
    """Divide the sum of one array by the sum of another. Return None if the denominator is all zeros."""
    return float(numerator.sum() / denominator.sum()) if denominator.any() else None


def _coefficient_of_variation(values: Array) -> float | None:
    """Return the standard deviation over the mean, or None if all values are zero."""
    return float(values.std() / values.mean()) if values.any() else None


def _similarity_statistics(histogram: SimilarityHistogram) -> dict[str, float | None]:
    """Return the mean, mode and skewness of a similarity histogram, keyed by their summary columns."""
    x, share = histogram.centres, histogram.shares
    mean, occupied_bins = float(np.sum(x * share)), np.count_nonzero(share)
    variance, third_moment = (np.sum((x - mean) ** power * share) for power in (2, 3))
    return {
        "similarity_mean": mean if occupied_bins else None,
        "similarity_peak": float(x[share.argmax()]) if occupied_bins else None,
        "similarity_skewness": float(third_moment / variance**1.5) if occupied_bins > 1 else None,
    }
