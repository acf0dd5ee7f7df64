"""Searches the stored index together with the posts that are newer than it."""

from functools import lru_cache

from delicious_assets.compute.engine import Query, Rows, row_count, sql
from delicious_assets.explorer.index.search import (
    find_matches,
    search_index,
    titled_bookmarks,
    without_own_texts,
)
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.tables import empty_rows
from delicious_assets.views.snapshot import MAX_POSTS_COUNTED, Snapshot

_KINDS = 3


def search(snapshot: Snapshot, kind: str, typed: str) -> Query:
    """Return the rows (kind, name, posts, text) that match, those of the stored index first.

    A name that the index lacks is in none of the months that it covers, so the other months give its count.
    """
    coverage = snapshot.coverage("search_index")
    stored = find_matches(coverage.stored or empty_rows(CATALOGUE["search_index"]), kind, typed)
    if coverage.is_complete:
        return stored
    newer = find_matches(_index_of_newer_posts(snapshot, kind), kind, typed)
    return sql(
        "FROM stored UNION ALL (FROM newer ANTI JOIN stored USING (name) ORDER BY posts DESC, name)",
        stored=stored,
        newer=newer,
    )


@lru_cache(_KINDS)
def _index_of_newer_posts(snapshot: Snapshot, kind: str) -> Rows:
    """Index one kind of name in the months that the stored index does not cover.

    Joining the titles takes longer than a search does, so the result is kept unless it is very large.
    """
    posts, messages = map(snapshot.coverage("search_index").uncovered, ["posts", "messages"])
    users = sql(
        """SELECT user_id, posts, handle FROM (SELECT user_id, count(*) AS posts FROM posts GROUP BY ALL)
           LEFT JOIN accounts USING (user_id)""",
        posts=posts,
        accounts=snapshot.if_built("accounts") or empty_rows(CATALOGUE["accounts"]),
    )
    tags = sql("SELECT tag, count(*) AS posts FROM (SELECT unnest(tags) AS tag FROM t) GROUP BY ALL", t=posts)
    savers = sql("SELECT bookmark, count(*) AS users FROM t GROUP BY ALL", t=posts)
    bookmarks = without_own_texts(titled_bookmarks(savers, snapshot.table("titles")), messages)
    everything = search_index(users, tags, bookmarks)
    index = sql(f"FROM t WHERE kind = '{kind}'", t=everything)
    return index.pl() if row_count(posts) <= MAX_POSTS_COUNTED else index
