"""Steps that build and measure the networks of the focus tags and of the scenarios with the same code."""

from functools import partial

import polars as pl

from delicious_assets.build import StepCache, TableResult, Tables, table_asset
from delicious_assets.common.coverage import FollowCoverage
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.by_network import (
    NO_FOCUS_NOTE,
    concat_networks,
    describe_networks,
    network_digests,
    network_posts,
    select_network,
)
from delicious_assets.semantics.focus.settings import MEASUREMENT_KEYS, NetworkSettings
from delicious_assets.semantics.measures.claims import (
    IS_LARGE_ENOUGH,
    TOO_SMALL_NOTE,
    judge_networks,
    large_networks,
)
from delicious_assets.semantics.measures.measured import measure, network_tables
from delicious_assets.semantics.measures.reference_graphs import (
    MAX_FOLLOWS,
    MIN_FOLLOWS,
    compare_similarities,
)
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
    """Build and measure every real and simulated network, reusing cached results for unchanged posts."""
    points, options = settings.raw_points, {key: getattr(settings, key) for key in MEASUREMENT_KEYS}
    measure_posts = partial(measure, seed=seed, **options)
    posts = sql(
        "FROM real_posts UNION ALL BY NAME FROM simulated",
        real_posts=network_posts(focus_posts),
        simulated=simulated_posts,
    )

    def measure_one(network: str) -> dict[str, Rows]:
        """Measure one network, and return its edges, nodes, growth, curves and summary."""
        named = NamedPosts.read(select_network(posts, network))
        return network_tables(named, measure_posts(named.posts), raw_points=points)

    results = {
        network: cache.tables([digest, measure_posts.keywords, points], partial(measure_one, network))
        for network, digest in network_digests(posts).items()
    }
    if not results:
        raise TooLittleData(f"{NO_FOCUS_NOTE} No scenario was run either.")
    sampled = [network for network, parts in results.items() if parts["summary"].pl()["similarity_error"][0]]
    note = None
    if sampled:
        note = (
            f"Similarities come from {settings.sampled_pairs:,} random pairs in {describe_networks(sampled)}."
        )
    thinning_note = f"Raw curves keep at most {points:,} points."
    return {
        "cooccurrence_edges": TableResult(concat_networks(results, "edges")),
        "network_nodes": TableResult(concat_networks(results, "nodes")),
        "vocabulary_growth": TableResult(concat_networks(results, "growth")),
        "network_curves": TableResult(
            concat_networks(results, "curves"), f"{thinning_note} {note or ''}".strip()
        ),
        "network_summary": TableResult(concat_networks(results, "summary"), note),
    }


@table_asset(group="how_tags_relate/networks")
def network_claims(network_summary: Query, simulation_runs: Query) -> TableResult:
    """Test the paper's claims on each network, and note the real networks that are too small to judge."""
    summaries = network_summary.pl()
    real = summaries.filter(pl.col("network").str.starts_with("tag:"))
    note = None if len(real) else NO_FOCUS_NOTE
    if small := real.remove(IS_LARGE_ENOUGH)["network"].sort().to_list():
        note = f"{TOO_SMALL_NOTE} These have fewer: {describe_networks(small)}."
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
    """Compare the leading tag's cosine similarities with those of model graphs and of the follow graph."""
    if not (large := large_networks(focus_tags, network_summary)):
        raise TooLittleData(TOO_SMALL_NOTE)
    graph = FollowCoverage(follows, accounts).graph()
    follow_count = sql("SELECT count(*) FROM t", t=graph).pl().item()
    is_compared = MIN_FOLLOWS <= follow_count <= MAX_FOLLOWS
    note = f"The follow graph is compared only if it has {MIN_FOLLOWS} to {MAX_FOLLOWS:,} follows."
    posts = NamedPosts.read(select_network(network_posts(focus_posts), large[0])).posts
    rows = compare_similarities(posts, graph if is_compared else None, settings=settings, seed=seed)
    return TableResult(
        rows.with_columns(network=pl.lit(large[0])), note if follow_count and not is_compared else None
    )
