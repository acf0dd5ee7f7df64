"""Declares the counts that head the explorer's user and tag pages, and its full rankings."""

from delicious_assets.common.tag_ranking import (
    TAG_RANKING,
    TAG_RANKING_CAPTION,
    count_tag_uses,
    with_robust_counts,
)
from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.compute.placeholders import is_placeholder_sql
from delicious_assets.views.lookups import Lookup
from delicious_assets.views.snapshot import Snapshot


def _user_totals(name: str, posts_by_user: Query, user_popularity: Query | None = None) -> Query:
    """Return a user's present number of posts, with the other counts of the last whole run, if any."""
    of_user = f"WHERE user_id = {literal(name)}"
    own = sql(f"SELECT user_id, count(*) AS posts FROM t {of_user} GROUP BY ALL", t=posts_by_user)
    if user_popularity is None:
        return sql("SELECT posts FROM own", own=own)
    return sql(
        f"""SELECT coalesce(own.posts, 0) AS posts, fans, rank, early_adoptions, early_finds, top_tags
            FROM own FULL JOIN (FROM ranked {of_user}) USING (user_id)""",
        own=own,
        ranked=user_popularity,
    )


def _tag_totals(name: str, posts_by_tag: Query, snapshot: Snapshot) -> Query:
    """Return a tag's present numbers of posts, bookmarks and users."""
    of_tag = f"FROM t WHERE tag = {literal(name)}"
    stored = snapshot.if_built("tag_popularity") if snapshot.is_current("tag_popularity") else None
    counts = stored or count_tag_uses(sql(of_tag, t=posts_by_tag))
    return sql(f"SELECT posts, bookmarks, users {of_tag} LIMIT 1", t=counts)


def _most_saved(snapshot: Snapshot, bookmark_popularity: Query | None = None) -> Query:
    """Return the bookmarks, the most saved first. Until they are ranked, the posts are counted."""
    if bookmark_popularity:
        return sql("SELECT bookmark, users, top_tags FROM t", t=bookmark_popularity)
    return sql(
        f"""SELECT bookmark, count(*) AS users FROM t WHERE NOT {is_placeholder_sql()}
            GROUP BY ALL ORDER BY users DESC, bookmark""",
        t=snapshot.posts_instead_of("bookmark_popularity"),
    )


def _most_used(snapshot: Snapshot, tag_popularity: Query | None = None) -> Query:
    """Return the tags with their counts. Until they are ranked, the posts are counted."""
    if tag_popularity is None:
        posts = snapshot.posts_instead_of("tag_popularity")
        tag_popularity = count_tag_uses(sql("SELECT user_id, bookmark, unnest(tags) AS tag FROM t", t=posts))
    return with_robust_counts(tag_popularity)


def _most_active(snapshot: Snapshot, user_popularity: Query | None = None) -> Query:
    """Return the users with their counts. Until they are ranked, the posts are counted."""
    if user_popularity:
        return sql("SELECT user_id, posts, fans, early_finds, top_tags FROM t", t=user_popularity)
    posts = snapshot.posts_instead_of("user_popularity")
    return sql("SELECT user_id, count(*) AS posts FROM t GROUP BY ALL", t=posts)


LOOKUPS = (
    Lookup(
        "user",
        "popularity",
        "Popularity",
        _user_totals,
        position=0,
        form="totals",
        # Early adoptions include what nobody else saved, so they are shown only beside their definition.
        headings={"rank": "", "top_tags": "", "early_adoptions": ""},
    ),
    Lookup(
        "tag",
        "popularity",
        "Popularity",
        _tag_totals,
        position=0,
        form="totals",
    ),
    Lookup(
        "user",
        "early_finds",
        "Early finds",
        "SELECT bookmark, place, users, posted_at FROM early_finds WHERE user_id = $name",
        position=40,
        caption="Bookmarks that caught on, of which they were among the first savers.",
        order="users DESC, bookmark",
        headings={"users": "Savers"},
    ),
    Lookup(
        "study",
        "bookmarks",
        "Bookmarks",
        _most_saved,
        position=40,
        caption="Any that several users saved come first.",
        headings={"users": "Savers", "top_tags": "Tags"},
    ),
    Lookup(
        "study",
        "shared_messages",
        "Most shared messages",
        "SELECT bookmark, users, top_tags FROM message_popularity",
        position=43,
        caption="By the users who posted, reposted or linked to them.",
        headings={"bookmark": "Message", "top_tags": "Tags"},
    ),
    Lookup(
        "study",
        "tags",
        "Most used tags",
        _most_used,
        position=41,
        caption=TAG_RANKING_CAPTION,
        order=TAG_RANKING,
        form="chips",
    ),
    Lookup(
        "study",
        "users",
        "Most active users",
        _most_active,
        position=42,
        form="chips",
        order="posts DESC, user_id",
        headings={"top_tags": "Tags"},
    ),
)
