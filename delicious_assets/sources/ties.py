"""Derive directed ties from messages, for a study that takes reposts, replies or mentions as its follows."""

from collections.abc import Collection

from delicious_assets.compute.engine import Query, sql
from delicious_assets.settings.follows import Interaction

_TARGETS: dict[Interaction, str] = {
    "reposts": "repost_of AS message_id, reposted AS name FROM actions",
    "replies": "reply_to AS message_id, replied AS name FROM actions",
    # The mentions in a repost are those of its original.
    "mentions": """NULL::VARCHAR AS message_id, unnest(mentions) AS name FROM actions
        WHERE repost_of IS NULL AND reposted IS NULL""",
}


def ties_from_messages(actions: Query, messages: Query, kinds: Collection[Interaction]) -> Query:
    """Return fan_id, user_id and followed_at for each user and whoever they interacted with.

    A repost or a reply is tied to the author of the message that it names. If the study lacks that message,
    the author is the one that its id or the text names. A name that fits one user of the study is that user.

    actions: the merged messages that make ties.
    messages: all merged messages, in which authors and names are looked up.
    """
    targets = " UNION ALL ".join(f"SELECT user_id AS fan_id, posted_at, {_TARGETS[kind]}" for kind in kinds)
    return sql(
        f"""
        WITH targets AS MATERIALIZED (FROM ({targets}) WHERE coalesce(message_id, name) IS NOT NULL),
        authors AS (
            SELECT message_id, min(user_id) AS author FROM messages SEMI JOIN targets USING (message_id)
            WHERE repost_of IS NULL GROUP BY message_id HAVING count(*) = 1
        ), users AS (
            SELECT name, min(user_id) AS named FROM (SELECT user_id, unnest(names) AS name FROM messages)
            GROUP BY name HAVING min(user_id) = max(user_id)
        )
        SELECT fan_id, coalesce(author, named, name) AS user_id, min(posted_at) AS followed_at
        FROM targets LEFT JOIN authors USING (message_id) LEFT JOIN users USING (name)
        WHERE user_id <> fan_id GROUP BY ALL
        """,
        actions=actions,
        messages=messages,
    )
