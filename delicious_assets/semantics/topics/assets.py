"""These steps count tag pairs by month, and find related tags, topics and maps of tags."""

from delicious_assets.build import TableResult, Tables, table_asset
from delicious_assets.common.tag_ranking import TAG_RANKING, with_robust_counts
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.semantics.by_network import concat_networks, select_network
from delicious_assets.semantics.focus.settings import NetworkSettings
from delicious_assets.semantics.topics import pairs, vocabulary
from delicious_assets.semantics.topics.leiden import find_topics
from delicious_assets.semantics.topics.related import related_tags
from delicious_assets.semantics.topics.settings import TopicSettings
from delicious_assets.semantics.topics.tag_map import MIN_TAGS, neighbourhood_map

_MIN_USES = 200


@table_asset(group="how_tags_relate/topics")
def tag_pairs(posts: Query, networks: NetworkSettings) -> Rows:
    """Count, for each month, the posts that hold each pair of tags."""
    return pairs.tag_pairs(posts, max_tags=networks.max_tags)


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
    group="how_tags_relate/topics",
    tables=["related_tags", "tag_topics", "topics"],
    checks=[related_tags_are_others_within_0_and_1, topics_count_their_tags],
)
def relations(
    posts: Query, tag_popularity: Query, settings: TopicSettings, networks: NetworkSettings, seed: int
) -> Tables:
    """Find each tag's related tags and its topic, and note any approximation that was used."""
    cooccurrence = vocabulary.tag_profiles(
        posts, tag_popularity, max_tags=networks.max_tags, settings=settings
    )
    ranked = sql(
        f"SELECT tag FROM counts SEMI JOIN core USING (tag) ORDER BY {TAG_RANKING}",
        counts=with_robust_counts(tag_popularity),
        core=cooccurrence.tags[: cooccurrence.core_size],
    )
    related, topics = (
        related_tags(cooccurrence, settings=settings),
        find_topics(cooccurrence, settings=settings, seed=seed, ranking=ranked.pl()["tag"].to_list()),
    )
    notes = []
    if cooccurrence.core_size < len(cooccurrence.tags):
        notes.append(
            f"Related tags and topics are sought among the {cooccurrence.core_size:,} most used tags."
        )
    if not cooccurrence.is_exact:
        notes.append(
            f"With over {settings.exact_pairs:,} tag pairs, a tag is described by the "
            f"{settings.profile_tags:,} core tags that it occurs with most, and one outside the core is "
            f"compared with the {settings.anchor_tags:,} most used."
        )
    note = " ".join(notes) or None
    if (uses := topics.topics["assignments"].sum()) < _MIN_USES:
        reason = f"Tags that share posts were used only {uses:,} times, too seldom to tell topics."
        unfound = {"tag_topics": topics.members.clear(), "topics": topics.topics.clear()}
        return {"related_tags": TableResult(related, note)} | {
            name: TableResult(rows, reason) for name, rows in unfound.items()
        }
    return {
        "related_tags": TableResult(related, note),
        "tag_topics": TableResult(topics.members, note),
        "topics": TableResult(topics.topics, note),
    }


@table_asset(group="how_tags_relate/topics", tables=["tag_map", "tag_map_edges"])
def tag_maps(
    network_nodes: Query, cooccurrence_edges: Query, tag_topics: Query, settings: TopicSettings, seed: int
) -> Tables:
    """Lay out a map of the neighbouring tags of each focus tag that has enough of them."""
    networks = sql(
        f"""SELECT network FROM nodes WHERE network ^@ 'tag:' AND NOT is_focus
            GROUP BY ALL HAVING count(*) >= {MIN_TAGS:d}""",
        nodes=network_nodes,
    )
    maps = {}
    for network in networks.pl()["network"]:
        nodes, edges = select_network(network_nodes, network), select_network(cooccurrence_edges, network)
        maps[network] = vars(neighbourhood_map(nodes, edges, tag_topics, tags=settings.map_tags, seed=seed))
    note = None if maps else f"No focus tag shares posts with {MIN_TAGS} other tags. See networks.tags."
    return {
        "tag_map": TableResult(concat_networks(maps, "places"), note),
        "tag_map_edges": TableResult(concat_networks(maps, "lines"), note),
    }
