"""Merge several sources, each given as the folder that `parse` wrote.

A post has the earliest time and the union of the tags, and is private if any source says so.
"""

from collections.abc import Collection, Iterable, Mapping
from itertools import combinations
from pathlib import Path

from delicious_assets.compute.engine import Query, Rows, literal, parquet, parquet_scan, spill, sql
from delicious_assets.compute.placeholders import is_placeholder_sql
from delicious_assets.errors import InputError
from delicious_assets.sources.records import Parsed
from delicious_assets.sources.redactions import Redactions

_TAGS_SHOWN, _LETTERS_SHOWN = 5, 100
_STACK_EXCHANGE_FORMAT = "Stack Exchange (XML)"


def scan_table(folders: Iterable[Path], name: str) -> Query:
    """Return the rows of one table, such as "posts", from all the sources' folders."""
    return parquet(folder / f"{name}.parquet" for folder in folders)


def public_posts(folders: Iterable[Path], redactions: Redactions) -> Query:
    """Return the posts of all sources with the redactions applied. Duplicates are not yet merged."""
    return redactions.apply(scan_table(folders, "posts"))


def _refuse_mixed_sites(summaries: Mapping[Path, Parsed]) -> None:
    """Raise InputError if two Stack Exchange dumps share no question, which shows that their sites differ."""
    dumps = [
        scan_table([folder], "posts")
        for folder, one in summaries.items()
        if one.format == _STACK_EXCHANGE_FORMAT
    ]
    for a, b in combinations(dumps, 2):
        if sql("FROM a SEMI JOIN b USING (bookmark, posted_at) LIMIT 1", a=a, b=b).pl().is_empty():
            raise InputError(
                "These dumps are of different Stack Exchange sites, each of which numbers its users from 1. "
                "Give each site its own study; `delicious compare` sets two side by side."
            )


def reconcile_summaries(summaries: Mapping[Path, Parsed]) -> dict[Path, Parsed]:
    """Return each source's summary, corrected for the redactions that any source makes.

    Rows of posts that are private elsewhere move from the used count to the private count. Sources that
    cannot share a study raise InputError.
    """
    _refuse_mixed_sites(summaries)
    folders, updated = list(summaries), dict(summaries)
    if redactions := Redactions.from_folders(folders):
        scan = parquet_scan(folder / "posts.parquet" for folder in folders)
        affected = spill(redactions.affected_posts(sql(f"SELECT file_index AS source, * FROM {scan}")))
        counted = "SELECT source, sum(rows)::BIGINT FROM posts GROUP BY ALL"
        withdrawn_rows = dict(sql(counted, posts=redactions.withdrawn_posts(affected)).pl().iter_rows())
        for index in sql("SELECT DISTINCT source FROM posts", posts=affected).pl()["source"]:
            folder, summary, rows = folders[index], summaries[folders[index]], withdrawn_rows.get(index, 0)
            moved = {"rows_used": summary.rows_used - rows, "rows_private": summary.rows_private + rows}
            first = describe_first_post(folder, redactions)
            updated[folder] = summary.model_copy(update=moved | {"first_post": first})
    return updated


def describe_first_post(folder: Path, redactions: Redactions) -> str | None:
    """Describe a source's earliest public post in a sentence, or else its earliest follow."""
    post = f"""SELECT format('{{}} {{}} at {{}} UTC, {{}}', user_id[:{_LETTERS_SHOWN}],
            if({is_placeholder_sql()}, 'posted a message', 'saved ' || bookmark[:{_LETTERS_SHOWN}]),
            strftime(make_timestamp(epoch_us(posted_at)), '%Y-%m-%d %H:%M'),
            if(tags = [], 'untagged',
               'tagged ' || array_to_string(tags[:{_TAGS_SHOWN}], ', ')[:{_LETTERS_SHOWN}]))
        FROM (FROM t ORDER BY posted_at, user_id, bookmark LIMIT 1)"""
    follow = (
        "SELECT fan_id || ' follows ' || user_id FROM (FROM t ORDER BY followed_at, fan_id, user_id LIMIT 1)"
    )
    for text, rows in ((post, public_posts([folder], redactions)), (follow, scan_table([folder], "follows"))):
        if len(found := sql(text, t=rows).pl()):
            return str(found.item())
    return None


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
    return sql(
        """SELECT user_id, bookmark, list_sort(list_distinct(flatten(list(tags)))) AS tags,
                  min(posted_at) AS posted_at
           FROM posts GROUP BY user_id, bookmark""",
        posts=posts,
    )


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


def merge_titles(folders: Collection[Path], redactions: Redactions, *, only: Query | None = None) -> Query:
    """Return each `bookmark` with its commonest `title` and its shortest saved `url`.

    Ties go to the first in the alphabet, and `only` limits the bookmarks. A saved address is used because
    only that is sure to open: a site may have no https, or need its `www.`.
    """
    titles = scan_table(folders, "titles")
    if only:
        titles = spill(sql("FROM titles SEMI JOIN chosen USING (bookmark)", titles=titles, chosen=only))
    if hidden := redactions.hidden_bookmarks:
        titles = sql("FROM titles ANTI JOIN hidden USING (alias)", titles=titles, hidden=hidden)
    candidates = sql("FROM titles WHERE key IS NOT NULL", titles=titles)
    if private := redactions.private_posts:
        candidates = sql("FROM given ANTI JOIN private USING (key)", given=candidates, private=private)
    if sql("SELECT count(*) FROM titles WHERE key IS NULL", titles=titles).value():
        listed = "FROM given UNION ALL FROM titles SEMI JOIN posts USING (bookmark) WHERE key IS NULL"
        candidates = sql(listed, given=candidates, titles=titles, posts=public_posts(folders, redactions))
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
