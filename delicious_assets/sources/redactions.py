"""Remove from all sources what any one marks: private posts, private tags and revealing addresses.

Each source is read alone and cached, so these are applied when sources are merged. They are stored as
hashes, so that nothing private is stored.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from delicious_assets.compute.engine import Query, spill, sql
from delicious_assets.sources.stored import StoredSource, scan_optional

_POST_COLUMNS = "user_id, bookmark, tags, posted_at"


def post_key(*, has_aliases: bool) -> str:
    """Return SQL for the hash that stands for a post. A collision can only hide a public one.

    Under pseudonyms it uses the bookmark's alias, which is the same whether or not a source hid it.
    """
    bookmark = "alias" if has_aliases else "bookmark"
    return f"CASE WHEN user_id || {bookmark} IS NOT NULL THEN hash(user_id || chr(0) || {bookmark}) END"


def message_key(user: str = "user_id", message: str = "message_id") -> str:
    """Return SQL for the hash that stands for a message. Two users' messages may have the same id."""
    return f"hash({user} || chr(1) || {message})"


def original_key(message: str) -> str:
    """Return SQL for the hash that stands for a message's id alone, which is all that a repost knows."""
    return message_key("''", message)


def tag_key(tag: str) -> str:
    """Return SQL for the hash that stands for a clean tag. Some sources keep a hashtag's `#`."""
    return f"hash(ltrim({tag}, '#＃'))"


@dataclass(frozen=True)
class Redactions:
    """These are the hashes of what must be hidden. A field is None if no source has any of its kind."""

    private_posts: Query | None
    """This has the keys of private messages too."""
    private_tags: Query | None
    hidden_bookmarks: Query | None

    @classmethod
    def of(cls, sources: Iterable[StoredSource]) -> Self:
        """Load the redactions that any of these sources makes."""
        sources = list(sources)
        private, messages = scan_optional(sources, "private"), scan_optional(sources, "messages")
        if private and messages:
            private = spill(_with_posts_of_private_messages(private, messages))
        return cls(private, scan_optional(sources, "private_tags"), scan_optional(sources, "hidden"))

    def __bool__(self) -> bool:
        """Tell whether there is anything to hide."""
        return bool(self.private_posts or self.private_tags or self.hidden_bookmarks)

    def apply(self, posts: Query, *, with_ids: bool = False) -> Query:
        """Drop private posts and private tags, and replace revealing bookmarks with their aliases."""
        if self.private_posts:
            posts = sql(
                f"FROM posts ANTI JOIN private ON key = {_key_sql(posts)}",
                posts=posts,
                private=self.private_posts,
            )
        if self.private_tags:
            kept = f"list_filter(tags, lambda t: NOT list_contains(tag_keys, {tag_key('t')}))"
            posts = sql(
                f"""SELECT posts.* REPLACE (CASE WHEN key IS NULL THEN tags ELSE {kept} END AS tags)
                    FROM posts LEFT JOIN (SELECT key, list(tag_key) AS tag_keys FROM private GROUP BY key)
                    ON key = {_key_sql(posts)}""",
                posts=posts,
                private=self.private_tags,
            )
        if self.hidden_bookmarks:
            posts = sql(
                """SELECT posts.* REPLACE (coalesce(hidden.alias, bookmark) AS bookmark)
                   FROM posts LEFT JOIN (SELECT DISTINCT alias FROM hidden) AS hidden
                   ON posts.alias = hidden.alias""",
                posts=posts,
                hidden=self.hidden_bookmarks,
            )
        return sql(f"SELECT {_POST_COLUMNS}{', source_id' * with_ids} FROM posts", posts=posts)

    def affected_posts(self, posts: Query) -> Query:
        """Return the stored posts that the redactions may drop or change. There must be some redaction."""
        keys = {"private_posts": self.private_posts, "private_tags": self.private_tags}
        tables = {name: rows for name, rows in keys.items() if rows}
        tests = [f"{_key_sql(posts)} IN (SELECT key FROM {name})" for name in tables]
        if self.hidden_bookmarks:
            tables["hidden"] = self.hidden_bookmarks
            tests.append("alias IN (SELECT alias FROM hidden)")
        return sql(f"FROM posts WHERE {' OR '.join(tests)}", posts=posts, **tables)

    def withdrawn_posts(self, posts: Query) -> Query:
        """Return the stored posts that some source marks as private."""
        if not self.private_posts:
            return sql("FROM posts LIMIT 0", posts=posts)
        return sql(
            f"FROM posts SEMI JOIN private ON key = {_key_sql(posts)}",
            posts=posts,
            private=self.private_posts,
        )


def _with_posts_of_private_messages(private: Query, messages: Query) -> Query:
    """Add to the private keys those of the posts that only private messages gave.

    A row that withdraws a message by its id need not repeat its links.
    """
    return sql(
        """WITH candidates AS MATERIALIZED (
               SELECT unnest(post_keys) AS key FROM messages SEMI JOIN private USING (key)
           ), kept AS (SELECT unnest(post_keys) AS key FROM messages ANTI JOIN private USING (key))
           FROM private UNION FROM candidates
           ANTI JOIN (FROM kept SEMI JOIN candidates USING (key)) AS still_given USING (key)""",
        private=private,
        messages=messages,
    )


def _key_sql(posts: Query) -> str:
    """Return SQL for the hash of each of these posts, which uses their aliases if they have any."""
    return post_key(has_aliases="alias" in posts.types())
