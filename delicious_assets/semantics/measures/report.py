"""The report's section on how tags' vocabularies grow, after the empirical part of Cattuto et al."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.semantics.measures.claims import large_networks
from delicious_assets.semantics.measures.closed_vocabulary import closed_vocabulary_size
from delicious_assets.semantics.measures.figures import (
    GRAPH_LABELS,
    distinct_labels,
    ordinary_similarities,
    posts_and_weights,
    s1_vocabulary_growth,
    s2_leading_network,
    s3_other_networks,
)
from delicious_assets.views.exhibits import CATTUTO, ReportSection, finding, listing, top_rows
from delicious_assets.views.words import count_phrase, network_label, percent, quoted

_MAX_CLAIM_COLUMNS = 8
_MEASURE_LABELS = {"heaps exponent": "Heaps' exponent", "knn exponent": "exponent", "knn ratio": "ratio"}


@finding("These data cannot show how a vocabulary grows", analysis="vocabulary growth")
def growth(focus_tags: Query, network_summary: Query) -> Iterator[str]:
    """State the size of the leading tag's vocabulary, and how fast it grows."""
    leading = sql(
        "FROM focus JOIN summary USING (network) ORDER BY rank", focus=focus_tags, summary=network_summary
    ).pl()
    for tag, vocabulary, exponent in leading.select("tag", "vocabulary", "heaps_exponent").head(1).rows():
        opening = f"The tag {quoted(tag)} has been used beside {count_phrase(vocabulary, 'other tag')}"
        if not vocabulary:
            yield f"The tag {quoted(tag)} has never been used beside another, so it has no network."
        elif exponent is None:
            yield f"{opening}, too little to measure how that vocabulary grows."
        else:
            yield (
                f"{opening}. That vocabulary has grown by about {2**exponent - 1:.0%} each time its posts "
                "doubled."
            )
            yield f"That is a Heaps’ exponent of {exponent:.2f}, where Cattuto et al. found about 0.8."


@finding("")
def closed(focus_tags: Query, tag_popularity: Query) -> Iterator[str]:
    """Say so if the community keeps to a fixed list of tags, which limits growth."""
    if (tags := closed_vocabulary_size(tag_popularity)) and tags > 1:
        yield (
            f"The posts keep to {tags:,} tags, and hardly any is used only once. In such a closed "
            f"vocabulary, growth must slow whatever people do, and stops at {tags - 1:,} unless tags are "
            "added."
        )


@finding("")
def one_user(focus_tags: Query, focus_posts: Query) -> Iterator[str]:
    """Say so if one user made most of the leading tag's posts."""
    shares = sql(
        """SELECT tag, count(*) / posts FROM (FROM focus ORDER BY rank LIMIT 1) JOIN posts USING (network)
        GROUP BY tag, posts, user_id HAVING 2 * count(*) > posts""",
        focus=focus_tags,
        posts=focus_posts,
    )
    for tag, share in shares.pl().rows():
        yield (
            f"One user made {percent(share)} of the posts tagged {quoted(tag)}, so its vocabulary shows one "
            "person’s habits, where Cattuto et al. describe a community’s."
        )


@listing(
    "Do the claims of Cattuto et al. hold?",
    "Each claim is tested on each real tag, with the figure that decides it, and beside them on the median "
    "of each synthetic scenario. A tick is no evidence for random walks: tags that are shuffled among their "
    f"posts usually earn it too. At most {_MAX_CLAIM_COLUMNS} networks are listed.",
)
def claims(network_claims: Query, focus_tags: Query, scenarios: Query) -> pl.DataFrame:
    """Tabulate whether each of the paper's claims holds, with claims as rows and networks as columns."""
    rows = sql(
        """SELECT network, statement, replace(figure, '_', ' ') AS measure,
            replace(format('{:.2g}', threshold), '-', '−') AS threshold,
            CASE is_upheld WHEN true THEN '✓ ' WHEN false THEN '✗ ' END
                || replace(format('{:.2f}', value), '-', '−') AS verdict
        FROM claims ANTI JOIN paper_scenarios USING (network) LEFT JOIN focus USING (network)
        QUALIFY count(is_upheld) OVER (PARTITION BY network) > 0
            AND count(is_upheld) FILTER (rank IS NOT NULL) OVER () > 0
        ORDER BY rank NULLS LAST, network, statement""",
        claims=network_claims,
        paper_scenarios=sql("FROM t WHERE figure IS NOT NULL", t=scenarios),
        focus=focus_tags,
    ).pl()
    claim = pl.format(
        "{} ({} against {})", "statement", pl.col("measure").replace(_MEASURE_LABELS), "threshold"
    )
    labels = distinct_labels(rows["network"].unique(maintain_order=True).head(_MAX_CLAIM_COLUMNS).to_list())
    return (
        rows.filter(pl.col("network").is_in(list(labels)))
        .select(pl.col("network").replace(labels), "verdict", Claim=pl.coalesce(claim, "statement"))
        .pivot("network", index="Claim", values="verdict")
    )


@listing(
    "Every network in figures",
    "If Zipf's law alone drove the growth, Heaps' exponent would equal the one implied by it.",
)
def networks(network_summary: Query, focus_tags: Query) -> pl.DataFrame:
    """List every network's size, Heaps' exponent and clustering, unless no real network is large enough."""
    rows = top_rows(
        """SELECT network AS "Network", summary.posts AS "Posts", nodes AS "Nodes", edges AS "Edges",
            heaps_exponent AS "Heaps", heaps_from_zipf AS "Implied by Zipf", mean_clustering AS "Clustering",
            mean_weighted_clustering AS "Weighted"
        FROM summary LEFT JOIN focus USING (network) ORDER BY rank NULLS LAST, network""",
        summary=network_summary,
        focus=focus_tags,
    )
    if not large_networks(focus_tags, network_summary):
        return rows.clear()
    return rows.with_columns(Network=pl.Series(map(network_label, rows["Network"])))


@listing(
    "Those similarities in figures",
    "The share of pairs of nodes whose similarity is under 0.02, and the share where it is 0.5 or more.",
)
def similarity_shares(similarity_comparison: Query) -> pl.DataFrame:
    """List each compared graph's shares of node pairs with near-zero and with high cosine similarity."""
    rows = top_rows(
        """SELECT graph AS "Network", nodes AS "Nodes", edges AS "Edges",
            round(100 * arg_min(share, similarity), 2) AS "Near zero, %",
            round(100 * sum(share ORDER BY similarity) FILTER (similarity > 0.5), 2) AS "Alike, %"
        FROM t GROUP BY ALL""",
        t=similarity_comparison,
    )
    return rows.sort(pl.col("Network").cast(pl.Enum(list(GRAPH_LABELS)))).with_columns(
        pl.col("Network").replace(GRAPH_LABELS)
    )


SECTION = ReportSection(
    "vocabulary",
    "How does the vocabulary grow?",
    "A tag's vocabulary is the other tags that are used beside it. They make a network: two tags are joined "
    "when they share a post, and the tie weighs as much as the posts that they share.",
    position=70,
    findings=(growth, closed, one_user),
    exhibits=(s1_vocabulary_growth, claims),
    details={
        "The shape of each tag's network": (
            s2_leading_network,
            s3_other_networks,
            posts_and_weights,
            networks,
        ),
        "Tags against ordinary networks": (ordinary_similarities, similarity_shares),
    },
    authors=CATTUTO,
)
