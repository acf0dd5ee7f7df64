"""The networks of the focus tags and of the scenarios, measured by the same code."""

from functools import partial

import polars as pl

from delicious_assets.build import StepCache, TableResult, Tables, table_asset
from delicious_assets.common.coverage import Coverage
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.by_network import NO_FOCUS, digests, in_words, kept_posts, of_network, stacked
from delicious_assets.semantics.focus.settings import MEASURING, NetworkSettings
from delicious_assets.semantics.measures.claims import (
    IS_LARGE_ENOUGH,
    TOO_SMALL,
    judge_networks,
    large_networks,
)
from delicious_assets.semantics.measures.measured import measure, network_tables
from delicious_assets.semantics.measures.ordinary import MAX_FOLLOWS, MIN_FOLLOWS, compare_similarities
from delicious_assets.semantics.posts import NamedPosts


def strengths_sum_to_twice_the_weights(network_nodes: Query, cooccurrence_edges: Query) -> Rows:
    """Every edge adds its weight to the strength, and one to the degree, of each of its ends."""
    return sql(
        """FROM (SELECT network, sum(strength) AS strengths, sum(degree) AS degrees FROM nodes GROUP BY ALL)
           FULL JOIN (SELECT network, sum(weight) AS weights, count(*) AS links FROM edges GROUP BY ALL)
           USING (network)
           WHERE (strengths, degrees) IS DISTINCT FROM (2 * coalesce(weights, 0), 2 * coalesce(links, 0))""",
        nodes=network_nodes,
        edges=cooccurrence_edges,
    )


def clustering_is_within_0_and_1(network_nodes: Query) -> Rows:
    """Clustering, weighted or not, is a share."""
    return sql(
        "FROM nodes WHERE clustering NOT BETWEEN 0 AND 1 OR weighted_clustering NOT BETWEEN 0 AND 1",
        nodes=network_nodes,
    )


def vocabulary_grows_to_the_nodes(vocabulary_growth: Query, network_nodes: Query) -> Rows:
    """A vocabulary never shrinks, and ends as the network's nodes other than the focus."""
    return sql(
        """FROM growth
           LEFT JOIN (SELECT network, count(*) AS tags FROM nodes WHERE NOT is_focus GROUP BY ALL)
           USING (network)
           QUALIFY vocabulary > lead(vocabulary) OVER (PARTITION BY network ORDER BY posts)
               OR max(vocabulary) OVER (PARTITION BY network) <> coalesce(tags, 0)""",
        growth=vocabulary_growth,
        nodes=network_nodes,
    )


def histograms_sum_to_one(similarity_comparison: Query) -> Rows:
    """Every pair of a graph's nodes falls in one bin."""
    return sql("SELECT graph FROM t GROUP BY ALL HAVING abs(sum(share) - 1) > 1e-9", t=similarity_comparison)


@table_asset(
    group="how_tags_relate/networks",
    tables=["cooccurrence_edges", "network_nodes", "vocabulary_growth", "network_curves", "network_summary"],
    checks=[strengths_sum_to_twice_the_weights, clustering_is_within_0_and_1, vocabulary_grows_to_the_nodes],
)
def networks(
    focus_posts: Query, simulated_posts: Query, settings: NetworkSettings, seed: int, cache: StepCache
) -> Tables:
    points, options = settings.raw_points, {key: getattr(settings, key) for key in MEASURING}
    measuring = partial(measure, seed=seed, **options)
    posts = sql("FROM kept UNION ALL BY NAME FROM made", kept=kept_posts(focus_posts), made=simulated_posts)

    def measure_one(network: str) -> dict[str, Rows]:
        named = NamedPosts.read(of_network(posts, network))
        return network_tables(named, measuring(named.posts), raw_points=points)

    found = {
        network: cache.tables([digest, measuring.keywords, points], partial(measure_one, network))
        for network, digest in digests(posts).items()
    }
    if not found:
        raise TooLittleData(f"{NO_FOCUS} No scenario was run either.")
    sampled = [network for network, parts in found.items() if parts["summary"].pl()["similarity_error"][0]]
    note = None
    if sampled:
        note = f"Similarities come from {settings.sampled_pairs:,} random pairs in {in_words(sampled)}."
    thinning = f"Raw curves keep at most {points:,} points."
    return {
        "cooccurrence_edges": TableResult(stacked(found, "edges")),
        "network_nodes": TableResult(stacked(found, "nodes")),
        "vocabulary_growth": TableResult(stacked(found, "growth")),
        "network_curves": TableResult(stacked(found, "curves"), f"{thinning} {note or ''}".strip()),
        "network_summary": TableResult(stacked(found, "summary"), note),
    }


@table_asset(group="how_tags_relate/networks")
def network_claims(network_summary: Query, simulation_runs: Query) -> TableResult:
    summaries = network_summary.pl()
    real = summaries.filter(pl.col("network").str.starts_with("tag:"))
    note = None if len(real) else NO_FOCUS
    if small := real.remove(IS_LARGE_ENOUGH)["network"].sort().to_list():
        note = f"{TOO_SMALL} These have fewer: {in_words(small)}."
    return TableResult(judge_networks(summaries, simulation_runs.pl()), note)


@table_asset(group="tags_as_walks/similarity", checks=[histograms_sum_to_one])
def similarity_comparison(
    focus_tags: Query,
    focus_posts: Query,
    network_summary: Query,
    follows: Query,
    accounts: Query,
    settings: NetworkSettings,
    seed: int,
) -> TableResult:
    if not (large := large_networks(focus_tags, network_summary)):
        raise TooLittleData(TOO_SMALL)
    graph = Coverage(follows, accounts).graph()
    count = sql("SELECT count(*) FROM t", t=graph).pl().item()
    is_compared = MIN_FOLLOWS <= count <= MAX_FOLLOWS
    note = f"The follow graph is compared only if it has {MIN_FOLLOWS} to {MAX_FOLLOWS:,} follows."
    posts = NamedPosts.read(of_network(kept_posts(focus_posts), large[0])).posts
    rows = compare_similarities(posts, graph if is_compared else None, settings=settings, seed=seed)
    return TableResult(
        rows.with_columns(network=pl.lit(large[0])), note if count and not is_compared else None
    )
