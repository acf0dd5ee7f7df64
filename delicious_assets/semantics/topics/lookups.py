"""These lookups show a tag's neighbours, related tags and topic, and each topic's page."""

import polars as pl

from delicious_assets.common.tag_ranking import (
    TAG_RANKING,
    TAG_RANKING_CAPTION,
    robust_tag_counts,
    with_robust_counts,
)
from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.semantics.topics.legend import with_topic_colours
from delicious_assets.views.exhibits import Chart
from delicious_assets.views.groups import STABILITY_CAPTION, STABILITY_SQL, group_link, with_names
from delicious_assets.views.lookup_charts import network_chart
from delicious_assets.views.lookups import Lookup

_LINES_PER_TAG = 2
_NEIGHBOUR_RANKING = "counted_posts DESC, posts DESC, neighbour"


def _tags_by_topic(tag_topics: Query, tag_popularity: Query) -> Query:
    """Select each tag that has a topic, with that topic and the counts by which tags are ranked."""
    return sql(
        "SELECT topic, tags.* FROM members JOIN tags USING (tag)",
        members=tag_topics,
        tags=with_robust_counts(tag_popularity),
    )


def named_topics(topics: Query) -> pl.DataFrame:
    """Return the topics with their leading tags, and the names and slugs that those give them."""
    query = f"SELECT topic, top_tags, tags, assignments, {STABILITY_SQL} AS stability FROM t"
    return with_names(sql(query, t=topics).pl(), "topic", "top_tags")


def _ranked_topics(topics: Query, tag_topics: Query, tag_popularity: Query) -> Query:
    """Select each topic with its name and size, and its uses without each tag's heaviest user."""
    return sql(
        """SELECT topic, name, top_tags, stability, tags, assignments, counted_uses, slug FROM named
           JOIN (SELECT topic, sum(counted_posts)::BIGINT AS counted_uses FROM members GROUP BY topic)
               USING (topic)""",
        named=named_topics(topics),
        members=_tags_by_topic(tag_topics, tag_popularity),
    )


def _topics_of_tags(tags: str, topics: Query, tag_topics: Query) -> Query:
    """Select each of `tags`, which is a list of SQL literals, with the description of its topic."""
    return sql(
        f"""SELECT tag, topic, name, top_tags, stability, slug FROM members JOIN named USING (topic)
            WHERE tag IN ({tags})""",
        members=tag_topics,
        named=named_topics(topics),
    )


def _topic_of_tag(name: str, topics: Query, tag_topics: Query) -> Query:
    """Select the topic of the tag `name`, with that topic's name and leading tags."""
    return sql("SELECT * EXCLUDE (tag) FROM t", t=_topics_of_tags(literal(name), topics, tag_topics))


def _tags_of_topic(name: str, tag_topics: Query, tag_popularity: Query) -> Query:
    """Select the tags of the topic whose number is `name`, with their counts."""
    tags = _tags_by_topic(tag_topics, tag_popularity)
    return sql(f"SELECT * EXCLUDE (topic) FROM t WHERE topic = {int(name)}", t=tags)


def _neighbours(name: str, tag_neighbours: Query, tag_popularity: Query) -> Query:
    """Select the tags that share posts with the tag `name`.

    `counted_posts` caps the shared posts at those that the neighbour has without its heaviest user.
    """
    return sql(
        f"""SELECT neighbour, shared.posts, neighbour_posts, least(shared.posts, tags.posts) AS counted_posts
            FROM shared JOIN tags ON tags.tag = neighbour WHERE shared.tag = {literal(name)}""",
        shared=tag_neighbours,
        tags=robust_tag_counts(tag_popularity),
    )


def _draw_neighbourhood(
    rows: Query, name: str, tag_neighbours: Query, tag_topics: Query, topics: Query
) -> list[Chart]:
    """Draw the tag `name` and its neighbours as a network, coloured by topic.

    Each neighbour is joined to the other neighbours that are closest to it in the whole study.
    """
    tags = sql(f"FROM t ORDER BY {_NEIGHBOUR_RANKING}", t=rows).pl()
    tags = tags.select(name="neighbour", posts=pl.col("counted_posts").clip(1), shared="posts")
    if tags.is_empty():
        return []
    tags = pl.concat([tags.head(1).with_columns(name=pl.lit(name)), tags])
    tag_list = ", ".join(map(literal, tags["name"]))
    edges = sql(
        f"""SELECT tag AS a, neighbour AS b FROM t
            WHERE tag IN ({tag_list}) AND list_contains([{tag_list}], neighbour)
                AND {literal(name)} NOT IN (tag, neighbour)
            QUALIFY row_number() OVER (PARTITION BY a ORDER BY posts / sqrt(neighbour_posts) DESC, b)
                <= {_LINES_PER_TAG}
            ORDER BY ALL""",
        t=tag_neighbours,
    ).pl()
    own = _topics_of_tags(tag_list, topics, tag_topics).pl().select("topic", "top_tags", name="tag")
    tags = with_topic_colours(tags.join(own, "name", how="left", maintain_order="left"))
    hover = {"series": "Topic", "shared": "Shared posts"}
    # The tag itself is drawn as large as its closest neighbour.
    tags = tags.with_columns(shared=pl.Series(["all", *(f"{n:,}" for n in tags["shared"][1:])]))
    return network_chart("tag", tags, edges, hover=hover, has_hub=True)


LOOKUPS = (
    Lookup(
        "tag",
        "neighbours",
        "Neighbourhood",
        _neighbours,
        position=30,
        caption="The tags most used with it; a larger dot shares more posts with it. Lines join those that "
        "are used together, and colours are topics.",
        hint="Choose a tag to walk on.",
        form="chart",
        order=_NEIGHBOUR_RANKING,
        headings={"neighbour": "Tag", "posts": "Shared posts", "neighbour_posts": "All its posts"},
        links={"neighbour": "tag"},
        draw=_draw_neighbourhood,
        if_none="It shares no post with another tag.",
    ),
    Lookup(
        "tag",
        "related_tags",
        "Related tags",
        "SELECT related_tag, cosine, rank FROM related_tags WHERE tag = $name",
        position=21,
        caption="These tags are used with the same other tags.",
        form="chips",
        order="rank",
        headings={"related_tag": "Tag", "rank": ""},
        links={"related_tag": "tag"},
    ),
    Lookup(
        "tag",
        "topic",
        "Topic",
        _topic_of_tag,
        position=23,
        form="facts",
        headings={"topic": "", "slug": "", "top_tags": "Led by"},
        links={"name": group_link("topic")},
    ),
    Lookup(
        "study",
        "topics",
        "Topics",
        _ranked_topics,
        position=51,
        caption=f"Communities of tags that are used together. {STABILITY_CAPTION} {TAG_RANKING_CAPTION}",
        form="unlisted",
        order="counted_uses DESC, topic",
        headings={"topic": "", "slug": "", "name": "Topic", "top_tags": "Led by", "assignments": "Uses"},
        links={"name": group_link("topic")},
    ),
    Lookup(
        "topic",
        "size",
        "Size",
        "SELECT tags, assignments AS uses FROM topics WHERE topic::VARCHAR = $name",
        position=0,
        form="totals",
    ),
    Lookup(
        "topic",
        "tags",
        "Its tags",
        _tags_of_topic,
        position=10,
        caption=TAG_RANKING_CAPTION,
        order=TAG_RANKING,
        first_rows=25,
    ),
    Lookup(
        "topic",
        "character",
        "In brief",
        f"SELECT {STABILITY_SQL} AS stability FROM topics WHERE topic = $name",
        position=20,
        caption=STABILITY_CAPTION,
        form="facts",
    ),
)
