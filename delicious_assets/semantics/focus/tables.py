"""Catalogue entries for the focus tags and their posts."""

from delicious_assets.semantics.measures.tables import NETWORK
from delicious_assets.store.schema import BOOKMARK, USER, Table, flag, instant, integer, text, texts

_POSTED_AT = instant("posted_at", "When it was posted.")

TABLES = (
    Table(
        "focus_tags",
        "The tags whose networks are studied.",
        (
            NETWORK,
            text("tag", "The tag.", shows="tag"),
            integer(
                "rank",
                "The tag's rank by posts, as `networks.ranks` counts them. Ties are in alphabetical order.",
            ),
            integer("posts", "The number of posts that carry the tag."),
        ),
        key=("network",),
        order="rank",
    ),
    Table(
        "focus_posts",
        "The posts that carry each focus tag, in time order.",
        (
            NETWORK,
            integer(
                "position",
                "The post's number in time order, from 1. An oversized post repeats the previous number.",
            ),
            text("focus", "The focus tag.", shows="tag"),
            texts("tags", "The post's other tags.", shows="tag"),
            USER,
            BOOKMARK,
            _POSTED_AT,
            flag("is_oversized", "The post has over `networks.max_tags` tags, so the network leaves it out."),
        ),
        key=("network", "user_id", "bookmark"),
        order="network, posted_at, user_id, bookmark",
        tier="internal",
    ),
    Table(
        "oversized_posts",
        "Posts with over `networks.max_tags` tags, as spam often has. Networks and topics leave them out.",
        (USER, BOOKMARK, _POSTED_AT, integer("tags", "The post's number of tags.")),
        key=("user_id", "bookmark"),
        order="tags DESC, user_id, bookmark",
        tier="diagnostic",
    ),
    Table(
        "growth_steps",
        "Steps in a tag's growth curve that come from one post or user: Fig. S1 of Cattuto et al. (2009).",
        (
            NETWORK,
            text(
                "kind",
                "`large_post`, `bulk_import` (one user's day), or `oversized_post` (not in the curve).",
            ),
            USER,
            text(
                "bookmark", "The post's bookmark; null for a bulk import.", is_nullable=True, shows="bookmark"
            ),
            instant("posted_at", "When the step began."),
            integer("first_post", "The position of the step's first post among the tag's posts."),
            integer("last_post", "The position of the step's last post, which is its x on the growth curve."),
            integer("posts", "The number of posts in the step."),
            integer("new_tags", "The number of tags that the step added, or would have added if oversized."),
            integer(
                "vocabulary", "The vocabulary at `last_post`, which is the step's y on the growth curve."
            ),
        ),
        order="network, first_post, kind, user_id, bookmark",
    ),
)
