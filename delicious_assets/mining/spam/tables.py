"""Accounts with signs of spam."""

from delicious_assets.store.schema import USER, Table, flag, instant, integer, text, texts

TABLES = (
    Table(
        "spam_accounts",
        "Accounts with a sign of spam, and those with a flood of posts that shows none. A flag is evidence "
        "to review, not guilt, and removes nothing.",
        (
            USER,
            flag("is_flagged", "Whether it has a sign of spam. False for a flood that looks like an import."),
            text("reason", "What was seen, in plain words.", shows="prose"),
            texts("signs", "Of `rate`, `regularity`, `one_site`, `copied_tags` and `stuffed_tags`."),
            integer("posts", "All its posts."),
            integer("flood_posts", "Those of them in a flood."),
            text("site", "The site that it pushes.", is_nullable=True, shows="fragment"),
            instant("last_active_at", "Its latest post."),
        ),
        key=("user_id",),
        order="is_flagged DESC, posts DESC, user_id",
    ),
)
