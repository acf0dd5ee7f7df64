"""This part of the report shows the topics, the related tags and the maps around the focus tags."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.semantics.topics.legend import with_topic_colours
from delicious_assets.views import pictures
from delicious_assets.views.exhibits import TOTAL, Chart, ReportSection, figure, finding, listing, top_rows
from delicious_assets.views.groups import STABILITY_CAPTION, STABILITY_SQL, describe_stability
from delicious_assets.views.words import count_phrase, join_with_and, network_label, quoted

# By the usual rule of thumb, a division with a lower modularity is little better than chance.
_CLEAR_MODULARITY = 0.3
_MAX_MAPS = 30


@finding("No topics were found", analysis="topics")
def main_topics(topics: Query) -> Iterator[str]:
    """Yield a sentence on how many topics there are, which is the largest, and whether they are weak."""
    rows = sql("FROM t ORDER BY topic", t=topics).pl()
    tags, modularity = rows.select("top_tags", "modularity").row(0)
    leaders = join_with_and(map(quoted, tags[:3]))
    placed = count_phrase(int(rows["tags"].sum()), "tag")
    text = (
        f"Grouped by how often they are used together, {placed} fall into {count_phrase(len(rows), 'topic')}"
    )
    if len(rows) == 1:
        yield f"{text}, led by {leaders}."
        return
    main = (rows["assignments"].cum_sum() < 0.9 * int(rows["assignments"].sum())).sum() + 1
    if main < len(rows) / 2:
        text += f", with nine tenths of their use in just {main:,}"
    text += f". The largest is led by {leaders}."
    if modularity < _CLEAR_MODULARITY:
        text += f" The division is weak (modularity {modularity:.2f})."
    yield f"{text} {describe_stability(rows['is_stable'][:main].to_list(), len(rows))}"


@listing(
    "Topics",
    f"A topic is a group of tags that are used together, found by the Leiden method. {STABILITY_CAPTION}",
)
def topic_list(topics: Query) -> pl.DataFrame:
    """List the largest topics with their most used tags."""
    return top_rows(
        f"""SELECT topic AS "Topic", top_tags AS "Most used tags", tags AS "Tags", assignments AS "Uses",
            {STABILITY_SQL} AS "Stability"
        FROM t ORDER BY topic""",
        t=topics,
    )


@listing("Related tags", "Related tags are used with the same other tags. The closest come first.")
def relations(related_tags: Query, tag_popularity: Query) -> pl.DataFrame:
    """List the related tags of the most used tags."""
    leaders = top_rows(
        "SELECT tag, posts FROM t SEMI JOIN (FROM related WHERE rank = 1) USING (tag) ORDER BY posts DESC, "
        "tag",
        t=tag_popularity,
        related=related_tags,
    )
    return sql(
        f"""SELECT tag AS "Tag", list(related_tag ORDER BY rank) AS "Related tags", "{TOTAL}"
        FROM related JOIN leaders USING (tag) GROUP BY tag, posts, "{TOTAL}" ORDER BY posts DESC, tag""",
        related=related_tags,
        leaders=leaders,
    ).pl()


@figure(
    "A map of the leading tag's neighbourhood",
    "The tags most used with the leading one; a larger dot shares more posts with it. Tags used together "
    "lie close, and lines join each to its closest few. Colours are topics, found over the whole vocabulary.",
    columns=1,
    asset="tag_map",
)
def neighbourhood_map(tag_map: Query, tag_map_edges: Query, topics: Query, focus_tags: Query) -> list[Chart]:
    """Draw the map around the highest-ranked focus tag that has one."""
    return [
        _draw_map(network, tag_map, tag_map_edges, topics)
        for network in _networks_with_maps(focus_tags, tag_map)[:1]
    ]


@figure(
    "Maps around the other focus tags",
    f"Each is drawn as the leading tag's is, in the same colours. At most {_MAX_MAPS} are drawn; "
    "`delicious explore` has one for every tag.",
    columns=1,
    needs="No other focus tag has enough neighbours for a map.",
)
def other_maps(tag_map: Query, tag_map_edges: Query, topics: Query, focus_tags: Query) -> list[Chart]:
    """Draw the maps around the focus tags after the first."""
    others = _networks_with_maps(focus_tags, tag_map)[1 : 1 + _MAX_MAPS]
    return [_draw_map(network, tag_map, tag_map_edges, topics) for network in others]


def _networks_with_maps(focus_tags: Query, tag_map: Query) -> list[str]:
    """Return the network names of the focus tags that have a map, in order of rank."""
    networks = sql(
        "SELECT network FROM focus SEMI JOIN map USING (network) ORDER BY rank, network",
        focus=focus_tags,
        map=tag_map,
    )
    return networks.pl()["network"].to_list()


def _draw_map(network: str, tag_map: Query, edges: Query, topics: Query) -> Chart:
    """Draw one network's stored map, coloured by topic."""
    where = f"WHERE network = {literal(network)}"
    tags = sql(
        f"""SELECT tag, posts, x, y, topic, top_tags FROM map LEFT JOIN topics USING (topic) {where}
        ORDER BY posts DESC, tag""",
        map=tag_map,
        topics=topics,
    ).pl()
    return pictures.neighbourhood(
        with_topic_colours(tags),
        sql(f"FROM ties {where} ORDER BY ALL", ties=edges).pl(),
        title=f"Around {network_label(network)}",
    )


SECTION = ReportSection(
    "vocabulary",
    position=71,
    findings=(main_topics,),
    exhibits=(neighbourhood_map, topic_list),
    details={
        "The other tags' neighbourhoods": (other_maps,),
        "Related tags": (relations,),
    },
)
