"""Related tags and topics, from the monthly counts of tag pairs."""

from delicious_assets.assets.by_network import of_network, stacked
from delicious_assets.assets.tables import Noted, Tables, table_asset
from delicious_assets.engine import Query, Rows, sql
from delicious_assets.semantics import vocabulary
from delicious_assets.semantics.related import related_tags
from delicious_assets.semantics.tag_map import neighbourhood_map
from delicious_assets.semantics.topics import find_topics
from delicious_assets.settings import Settings


@table_asset(group="topics")
def tag_pairs(posts: Query, settings: Settings) -> Rows:
    return vocabulary.tag_pairs(posts, max_tags=settings.networks.max_tags)


def related_tags_are_others_within_0_and_1(related_tags: Query) -> Rows:
    """No tag is related to itself, and a cosine of counts lies above 0 and at most at 1."""
    return sql("FROM related WHERE tag = related_tag OR cosine <= 0 OR cosine > 1", related=related_tags)


def topics_count_their_tags(topics: Query, tag_topics: Query) -> Rows:
    """Each topic has as many tags as are assigned to it."""
    return sql(
        """FROM topics FULL JOIN (SELECT topic, count(*) AS assigned FROM members GROUP BY ALL) USING (topic)
           WHERE tags IS DISTINCT FROM assigned""",
        topics=topics,
        members=tag_topics,
    )


@table_asset(
    group="topics",
    tables=["related_tags", "tag_topics", "topics"],
    checks=[related_tags_are_others_within_0_and_1, topics_count_their_tags],
)
def relations(tag_pairs: Query, tag_popularity: Query, settings: Settings) -> Tables:
    chosen = settings.topics
    merged = vocabulary.merge_pairs(
        tag_pairs,
        tag_popularity,
        core_tags=chosen.core_tags,
        exact_pairs=chosen.exact_pairs,
        profile_tags=chosen.profile_tags,
    )
    related = related_tags(
        merged, top=chosen.related, min_posts=chosen.min_posts, anchor_tags=chosen.anchor_tags
    )
    found = find_topics(merged, resolution=chosen.resolution, seed=settings.seed)
    notes = []
    if merged.core < len(merged.tags):
        notes.append(f"Related tags and topics are sought among the {merged.core:,} most used tags.")
    if not merged.is_exact:
        notes.append(
            f"With over {chosen.exact_pairs:,} tag pairs, a tag is described by the {chosen.profile_tags:,} "
            "core tags that it occurs with most, and one outside the core is compared with the "
            f"{chosen.anchor_tags:,} most used."
        )
    note = " ".join(notes) or None
    return {
        "related_tags": Noted(related, note),
        "tag_topics": Noted(found.members, note),
        "topics": Noted(found.topics, note),
    }


@table_asset(group="topics", tables=["tag_map", "tag_map_edges"])
def tag_maps(
    network_nodes: Query, cooccurrence_edges: Query, tag_topics: Query, settings: Settings
) -> Tables:
    real = sql(
        "SELECT DISTINCT network FROM nodes WHERE network ^@ 'tag:' AND NOT is_focus", nodes=network_nodes
    )
    found = {}
    for network in real.pl()["network"]:
        nodes, edges = of_network(network_nodes, network), of_network(cooccurrence_edges, network)
        found[network] = vars(
            neighbourhood_map(nodes, edges, tag_topics, tags=settings.topics.map_tags, seed=settings.seed)
        )
    note = None if found else "No focus tag shares a post with another tag. See networks.tags."
    return {
        "tag_map": Noted(stacked(found, "places"), note),
        "tag_map_edges": Noted(stacked(found, "lines"), note),
    }
