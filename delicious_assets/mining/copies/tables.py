"""This module describes the tables of copied texts."""

from delicious_assets.store.schema import USER, Table, instant, integer, text

_EXPLANATION = text(
    "explanation",
    "Why it is no evidence of collusion, if it is not: 'headline' if it came with a shared link, or "
    "'recurring' if its accounts post it week after week.",
    is_nullable=True,
)

TABLES = (
    Table(
        "text_copies",
        "The messages whose text another account also posted, exactly or nearly.",
        (
            USER,
            text("message_id", "The message."),
            integer("text_id", "A number that near-identical texts have in common."),
            _EXPLANATION,
        ),
        key=("user_id", "message_id"),
        order="text_id, user_id, message_id",
        tier="internal",
    ),
    Table(
        "copied_texts",
        "Texts of six words or more that several accounts posted, apart from mentions, links, numbers, case "
        "and a word or two. It is a plain list, and flags nobody.",
        (
            integer("rank", "1 for the text with the most accounts."),
            text("text", "Its most frequent wording, if texts are kept.", is_nullable=True, shows="title"),
            integer("users", "Accounts that posted it."),
            integer("messages", "Messages that have it, repeats included and reposts not."),
            instant("first_at", "The time of the first."),
            instant("last_at", "The time of the last."),
            _EXPLANATION,
        ),
        key=("rank",),
        order="rank",
    ),
)
