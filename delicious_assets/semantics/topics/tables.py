"""These tables hold tag pairs, related tags, topics and tag maps."""

from delicious_assets.semantics.measures.tables import NETWORK
from delicious_assets.store.schema import (
    CONSENSUS,
    LEIDEN,
    MONTH,
    STABILITY,
    TAG,
    Table,
    flag,
    integer,
    number,
    text,
    texts,
)

_TOPIC = integer("topic", "The topic, numbered from 1 by its tag assignments.")
_TAG_PAIR = (
    text("tag_a", "The tag of the pair that sorts first.", shows="tag"),
    text("tag_b", "The tag of the pair that sorts last.", shows="tag"),
)

TABLES = (
    Table(
        "tag_pairs",
        "The pairs of tags that share a post, in each month. Oversized posts are left out.",
        (MONTH, *_TAG_PAIR, integer("posts", "The month's posts that hold both.")),
        is_monthly=True,
    ),
    Table(
        "related_tags",
        "Each tag's most related tags: those that are used with the same other tags.",
        (
            TAG,
            text("related_tag", "A related tag, with at least `topics.min_posts` posts.", shows="tag"),
            integer("rank", "The related tag's rank, where 1 is the most similar."),
            number(
                "cosine",
                "The cosine of the two tags' co-occurrence weights: eq. s14 of Cattuto et al. (2009).",
            ),
        ),
        key=("tag", "rank"),
        order="tag, rank",
    ),
    Table(
        "tag_topics",
        "The topic of each tag that shares a post with a core tag.",
        (
            TAG,
            _TOPIC,
            flag(
                "is_core", "Whether the tag was used to find the topics, or only assigned to one afterwards."
            ),
        ),
        key=("tag",),
        order="topic, tag",
        cites=CONSENSUS,
    ),
    Table(
        "topics",
        "Communities of the tags' co-occurrence network, by a consensus of Leiden runs.",
        (
            _TOPIC,
            text("name", "Its three leading tags.", shows="prose"),
            integer("tags", "Its number of tags."),
            integer("assignments", "The sum of its tags' posts."),
            texts("top_tags", "Its ten most used tags, each counted without its heaviest user.", shows="tag"),
            number(
                "modularity",
                "The modularity of the whole division, the same in every row. Near 0, topics mean little.",
            ),
            *STABILITY,
        ),
        key=("topic",),
        order="topic",
        cites=LEIDEN,
    ),
    Table(
        "tag_map",
        "The tags most used with each focus tag, laid out so that those used together are near.",
        (
            NETWORK,
            TAG,
            integer("posts", "Posts that it shares with the focus tag."),
            integer("topic", "Its topic, if it has one.", is_nullable=True),
            number("x", "Its horizontal position, from 0 to 1."),
            number("y", "Its vertical position, from 0 to 1."),
        ),
        key=("network", "tag"),
        order="network, posts DESC, tag",
        tier="plot",
    ),
    Table(
        "tag_map_edges",
        "The lines drawn on `tag_map`, which join each tag to its three closest tags.",
        (
            NETWORK,
            *_TAG_PAIR,
            integer("weight", "The focus tag's posts that hold both."),
            *(number(f"{axis}_{end}", f"The {axis} of `tag_{end}`.") for end in "ab" for axis in "xy"),
        ),
        key=("network", "tag_a", "tag_b"),
        order="network, tag_a, tag_b",
        tier="plot",
    ),
)
