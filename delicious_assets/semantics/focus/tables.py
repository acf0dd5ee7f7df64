"""The posts around the focus tags."""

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
                "Its place by posts, as `networks.ranks` counts them; equal ones in alphabetical order.",
            ),
            integer("posts", "Posts that carry it."),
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
                "position", "Its place in time, from 1. An oversized post has that of the post before it."
            ),
            text("focus", "The focus tag.", shows="tag"),
            texts("tags", "Its other tags.", shows="tag"),
            USER,
            BOOKMARK,
            _POSTED_AT,
            flag("is_oversized", "It has over `networks.max_tags` tags, and is left out of the network."),
        ),
        key=("network", "user_id", "bookmark"),
        order="network, posted_at, user_id, bookmark",
        tier="internal",
    ),
    Table(
        "oversized_posts",
        "Posts with over `networks.max_tags` tags, as spam often has. Networks and topics leave them out.",
        (USER, BOOKMARK, _POSTED_AT, integer("tags", "Its number of tags.")),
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
            integer("first_post", "The position at which it began."),
            integer("last_post", "The position at which it ended: its place on the curve's x axis."),
            integer("posts", "Posts in the step."),
            integer("new_tags", "Tags that it added to the vocabulary, or would have if oversized."),
            integer("vocabulary", "The vocabulary at `last_post`: its place on the curve's y axis."),
        ),
        order="network, first_post, kind, user_id, bookmark",
    ),
)
