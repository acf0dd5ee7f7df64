"""This module puts rings and spam accounts into one table of flags."""

from delicious_assets.compute.engine import Query, Rows, sql


def flag_id_sql(kind: str) -> str:
    """Return SQL for the id of the `ring` or `account` whose members are in the column `users`."""
    return f"'{kind}-' || sha256(list_sort(users)::VARCHAR)[:10]"


def collect_flags(rings: Rows, evidence: Rows, spam_accounts: Rows) -> Query:
    """Return one row for each ring and each flagged spam account, with an id derived from its members.

    The columns are alert (the id), kind, ring, users, posts (of each user), signs, reason and last_active_at.
    Because the id comes from the members, an id that was read before a run never names another ring after it.
    """
    return sql(
        f"""WITH members AS (
               SELECT ring, list(user_id ORDER BY user_id) AS users, list(posts ORDER BY user_id) AS posts,
                      max(latest) AS last_active_at
               FROM (
                   SELECT ring, user_id, count(DISTINCT bookmark) AS posts, max(posted_at) AS latest
                   FROM (SELECT ring, unnest(users) AS user_id FROM rings)
                   LEFT JOIN evidence USING (ring, user_id) GROUP BY ALL
               ) GROUP BY ALL
           )
           SELECT if(kind = 'ring', {flag_id_sql("ring")}, {flag_id_sql("account")}) AS alert, * FROM (
               SELECT 'ring' AS kind, members.*, []::VARCHAR[] AS signs, verdict AS reason
               FROM members JOIN rings USING (ring)
               UNION ALL BY NAME
               SELECT 'account' AS kind, [user_id] AS users, [posts] AS posts, last_active_at, signs, reason
               FROM spam WHERE is_flagged
           )""",
        rings=rings,
        evidence=evidence,
        spam=spam_accounts,
    )
