"""Merge several sources, as `parse` stored them.

A post has the earliest time and the union of the tags, and is private if any source says so.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import partial
from itertools import combinations

from delicious_assets.compute.engine import Query, Rows, literal, row_count, run_in_partitions, spill, sql
from delicious_assets.compute.placeholders import is_placeholder_sql
from delicious_assets.errors import InputError
from delicious_assets.sources.records import Parsed
from delicious_assets.sources.redactions import Redactions
from delicious_assets.sources.stored import StoredSource, scan_table, scan_with_ids

_TAGS_SHOWN, _LETTERS_SHOWN = 5, 100
_STACK_EXCHANGE_FORMAT = "Stack Exchange (XML)"


def public_posts(sources: Iterable[StoredSource], redactions: Redactions) -> Query:
    """Return the posts of all sources with the redactions applied. Duplicates are not yet merged."""
    return redactions.apply(scan_table(sources, "posts"))


def _refuse_mixed_sites(summaries: Mapping[StoredSource, Parsed]) -> None:
    """Raise InputError if two Stack Exchange dumps share no question, which shows that their sites differ."""
    dumps = [
        scan_table([source], "posts")
        for source, one in summaries.items()
        if one.format == _STACK_EXCHANGE_FORMAT
    ]
    for a, b in combinations(dumps, 2):
        if sql("FROM a SEMI JOIN b USING (bookmark, posted_at) LIMIT 1", a=a, b=b).pl().is_empty():
            raise InputError(
                "These dumps are of different Stack Exchange sites, each of which numbers its users from 1. "
                "Give each site its own study; `delicious compare` sets two side by side."
            )


def reconcile_summaries(summaries: Mapping[StoredSource, Parsed]) -> dict[StoredSource, Parsed]:
    """Return each source's summary, corrected for the redactions that any source makes.

    Rows of posts that are private elsewhere move from the used count to the private count. Sources that
    cannot share a study raise InputError.
    """
    _refuse_mixed_sites(summaries)
    updated = dict(summaries)
    if redactions := Redactions.of(summaries):
        affected = spill(redactions.affected_posts(scan_with_ids(summaries, "posts")))
        counted = "SELECT source_id, sum(rows)::BIGINT FROM posts GROUP BY ALL"
        withdrawn_rows = dict(sql(counted, posts=redactions.withdrawn_posts(affected)).pl().iter_rows())
        ids = set(sql("SELECT DISTINCT source_id FROM posts", posts=affected).pl()["source_id"])
        changed = [source for source in summaries if source.source_id in ids]
        firsts = describe_first_posts(changed, redactions) if changed else {}
        for source in changed:
            summary, rows = summaries[source], withdrawn_rows.get(source.source_id, 0)
            moved = {"rows_used": summary.rows_used - rows, "rows_private": summary.rows_private + rows}
            updated[source] = summary.model_copy(update=moved | {"first_post": firsts.get(source.source_id)})
    return updated


def describe_first_posts(sources: Collection[StoredSource], redactions: Redactions) -> dict[int, str]:
    """Describe each source's earliest public post in a sentence, or else its earliest follow."""
    posts = f"""SELECT source_id, format('{{}} {{}} at {{}} UTC, {{}}', user_id[:{_LETTERS_SHOWN}],
            if({is_placeholder_sql()}, 'posted a message', 'saved ' || bookmark[:{_LETTERS_SHOWN}]),
            strftime(make_timestamp(epoch_us(posted_at)), '%Y-%m-%d %H:%M'),
            if(tags = [], 'untagged',
               'tagged ' || array_to_string(tags[:{_TAGS_SHOWN}], ', ')[:{_LETTERS_SHOWN}]))
        FROM (
            SELECT DISTINCT ON (source_id) * FROM t
            SEMI JOIN (SELECT source_id, min(posted_at) AS posted_at FROM t GROUP BY ALL)
                USING (source_id, posted_at)
            ORDER BY user_id, bookmark
        )"""
    public = redactions.apply(scan_with_ids(sources, "posts"), with_ids=True)
    found = dict(sql(posts, t=public).pl().iter_rows())
    if others := [source for source in sources if source.source_id not in found]:
        follows = """SELECT DISTINCT ON (source_id) source_id, fan_id || ' follows ' || user_id
            FROM t ORDER BY followed_at, fan_id, user_id"""
        found |= dict(sql(follows, t=scan_with_ids(others, "follows")).pl().iter_rows())
    return found


def choose_time_zone(stated: str | None, summaries: Iterable[Parsed]) -> str:
    """Return the time zone for months: the stated one, else the one that the sources agree on, else UTC."""
    zones = {summary.time_zone for summary in summaries if summary.time_zone}
    return stated or (zones.pop() if len(zones) == 1 else "UTC")


def with_month(posts: Rows, time_zone: str = "UTC") -> Query:
    """Add a `month` column (YYYY-MM) to posts, in the given time zone."""
    local = "make_timestamp(epoch_us(posted_at))"
    if time_zone != "UTC":
        local = f"timezone({literal(time_zone)}, posted_at)"
    return sql(f"SELECT *, strftime({local}, '%Y-%m') AS month FROM posts", posts=posts)


def merge_posts(posts: Rows) -> Query:
    """Return one row for each user and bookmark, with the earliest time and the union of the tags."""
    text = """SELECT user_id, bookmark, list_sort(list_distinct(flatten(list(tags)))) AS tags,
                  min(posted_at) AS posted_at
              FROM posts GROUP BY user_id, bookmark"""
    rows = sql("FROM posts", posts=posts)
    return run_in_partitions(partial(sql, text), "user_id, bookmark", key_count=row_count(rows), posts=rows)


def merge_follows(follows: Rows) -> Query:
    """Return one row for each fan and followed user, with the earliest time."""
    return sql("SELECT fan_id, user_id, min(followed_at) AS followed_at FROM f GROUP BY ALL", f=follows)


def merge_accounts(accounts: Rows) -> Query:
    """Return one row for each user, with the largest count of fans that any source reports.

    A server that is not the user's own may know fewer of their fans, and only part of their list.
    """
    return sql(
        """SELECT user_id, min(handle) AS handle, max(fans) AS fans, bool_or(has_whole_list) AS has_whole_list
           FROM accounts GROUP BY ALL""",
        accounts=accounts,
    )


def merge_titles(
    sources: Collection[StoredSource], redactions: Redactions, *, only: Query | None = None
) -> Query:
    """Return each `bookmark` with its commonest `title` and its shortest saved `url`.

    Ties go to the first in the alphabet, and `only` limits the bookmarks. A saved address is used because
    only that is sure to open: a site may have no https, or need its `www.`.
    """
    titles = scan_table(sources, "titles")
    if only:
        titles = spill(sql("FROM titles SEMI JOIN chosen USING (bookmark)", titles=titles, chosen=only))
    if hidden := redactions.hidden_bookmarks:
        titles = sql("FROM titles ANTI JOIN hidden USING (alias)", titles=titles, hidden=hidden)
    candidates = sql("FROM titles WHERE key IS NOT NULL", titles=titles)
    if private := redactions.private_posts:
        candidates = sql("FROM given ANTI JOIN private USING (key)", given=candidates, private=private)
    if sql("SELECT count(*) FROM titles WHERE key IS NULL", titles=titles).value():
        listed = "FROM given UNION ALL FROM titles SEMI JOIN posts USING (bookmark) WHERE key IS NULL"
        candidates = sql(listed, given=candidates, titles=titles, posts=public_posts(sources, redactions))
    # Choosing is far slower than grouping, and most bookmarks leave no choice.
    return sql(
        """
        WITH spans AS MATERIALIZED (
            SELECT bookmark, min(title) AS title, min(url) AS url,
                min(title) <> max(title) OR min(url) <> max(url) AS differs
            FROM given WHERE coalesce(title, url) IS NOT NULL GROUP BY bookmark
        ), counted AS (
            SELECT bookmark, title, arg_min(url, (strlen(url), url)) AS url, count(*) AS rows
            FROM given SEMI JOIN (FROM spans WHERE differs) USING (bookmark) GROUP BY ALL
        )
        SELECT bookmark, title,
            coalesce(url, if(regexp_matches(bookmark, '(?i)^https?://'), bookmark, NULL)) AS url
        FROM (
            SELECT bookmark, title, url FROM spans WHERE differs IS NOT true UNION ALL
            SELECT bookmark, arg_min(title, (-rows, title)), arg_min(url, (strlen(url), url))
            FROM counted GROUP BY bookmark
        )
        """,
        given=candidates,
    )


def duplicated_posts(largest: Rows, others: Rows) -> Query:
    """Return every copy of the posts that occur in more than one source. No source may repeat a post.

    Only the smaller sources' keys are held in memory, and those as hashes. A chance collision
    lets through a post that merges with nothing.
    """
    shared = sql(
        """WITH keys AS MATERIALIZED (
               SELECT hash(user_id, bookmark) AS key, count(*) AS copies FROM others GROUP BY ALL
           )
           SELECT key FROM keys WHERE copies > 1
           UNION SELECT key FROM largest JOIN keys ON key = hash(user_id, bookmark)""",
        largest=largest,
        others=others,
    )
    return sql(
        "FROM (FROM largest UNION ALL FROM others) SEMI JOIN shared ON key = hash(user_id, bookmark)",
        largest=largest,
        others=others,
        shared=spill(shared),
    )


def replace_duplicates(posts: Rows, merged: Rows) -> Query:
    """Return `posts`, with all copies of each post in `merged` replaced by the merged row."""
    return sql(
        "FROM posts ANTI JOIN merged USING (user_id, bookmark) UNION ALL FROM merged",
        posts=posts,
        merged=merged,
    )
