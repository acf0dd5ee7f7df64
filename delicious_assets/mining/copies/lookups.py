"""These lookups list copied texts on the explorer's home page, and on their users' pages."""

from delicious_assets.mining.copies.report import most_copied
from delicious_assets.views.lookups import Lookup

LOOKUPS = (
    Lookup(
        "study",
        "copied_texts",
        most_copied.title,
        "SELECT rank, text, users, messages, first_at, last_at, explanation FROM copied_texts",
        position=30,
        caption=most_copied.caption,
        order="rank",
        headings={"rank": "", "users": "Accounts", "first_at": "First", "last_at": "Last"},
    ),
    Lookup(
        "user",
        "copied_texts",
        "Texts that others posted too",
        """WITH own AS (
               SELECT text_id, message_id, posted_at, text, explanation
               FROM text_copies JOIN messages USING (user_id, message_id) WHERE user_id = $name
           ), others AS (
               SELECT text_id, count(DISTINCT user_id) - 1 AS other_accounts
               FROM text_copies SEMI JOIN own USING (text_id) GROUP BY text_id
           )
           SELECT message_id, posted_at, text, other_accounts, explanation
           FROM own JOIN others USING (text_id)""",
        position=14,
        caption=most_copied.caption,
        order="posted_at DESC, message_id",
        headings={"message_id": "", "posted_at": "Posted"},
    ),
)
