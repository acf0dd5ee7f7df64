"""This module describes the table of accounts with signs of spam."""

from delicious_assets.store.schema import USER, Table, flag, instant, integer, text, texts

TABLES = (
    Table(
        "spam_accounts",
        "Accounts with a sign of spam, and accounts with a flood of posts but no such sign. A flag is "
        "evidence to review, not guilt, and removes nothing.",
        (
            USER,
            flag("is_flagged", "Whether it has a sign of spam. False for a flood that looks like an import."),
            text("reason", "What was seen, in plain words.", shows="prose"),
            texts(
                "signs",
                "Its signs: `rate`, `regularity`, `repeats`, `one_site`, `copied_tags` or `stuffed_tags`.",
            ),
            integer("posts", "All its posts. Each message counts as one, repeats included."),
            integer("flood_posts", "Its posts that are in a flood, a run of posts seconds apart."),
            text(
                "site",
                "The little-known site that most of its posts, or of its flood posts, link to.",
                is_nullable=True,
                shows="fragment",
            ),
            instant("last_active_at", "The time of its latest post."),
        ),
        key=("user_id",),
        order="is_flagged DESC, posts DESC, user_id",
    ),
)
