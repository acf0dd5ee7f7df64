"""Applies the study's scope to the merged sources, and computes a digest of each remaining month."""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import polars as pl

from delicious_assets.compute.engine import Query, literal, parquet, sql, with_columns
from delicious_assets.compute.keyed_hashes import pseudonym, pseudonym_sql
from delicious_assets.errors import InputError
from delicious_assets.sources import merge_messages
from delicious_assets.sources.ingest.digests import message_digests, month_digests, slot_digests
from delicious_assets.sources.ingest.merging import MergedSources
from delicious_assets.sources.scope.names import match_users
from delicious_assets.sources.scope.narrowing import Scope, k_core
from delicious_assets.sources.ties import ties_from_messages
from delicious_assets.store.code_version import code_version
from delicious_assets.store.files import fingerprint, read_json
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.pseudonyms import pseudonym_key

_EXCLUDED_FILE = "excluded.parquet"
_NO_MATCHES = pl.DataFrame(schema={"position": pl.Int64, "user_id": pl.String})


@dataclass(frozen=True)
class ScopedSources:
    """Gives the tables of `merged` within the study's scope. Without a scope, they are unchanged."""

    merged: MergedSources

    @property
    def is_narrowed(self) -> bool:
        """Tell whether any rule of the scope is set."""
        return bool(self.merged.study.settings.scope.rules())

    @property
    def folder(self) -> Path:
        """Return the folder of the cache entry for this merge and scope."""
        scope = self.merged.study.settings.scope.model_dump()
        return self.merged.folder.with_name(
            fingerprint(self.merged.folder.name, scope, code_version(__name__))
        )

    @cached_property
    def scope(self) -> Scope:
        """Return the scope's rules, with the excluded names resolved to user ids."""
        if not self.merged.study.settings.scope.exclude_users:
            return self._build_scope(_NO_MATCHES)
        self.month_digests()
        return self._build_scope(parquet([self.folder / _EXCLUDED_FILE]).pl())

    def all_posts(self) -> Query:
        """Return every merged post, whether it is in scope or not."""
        return self.merged.posts(self.merged.month_digests())

    def posts(self, months: Collection[str] = ()) -> Query:
        """Return the posts in scope of the given months, or of all months if none is given."""
        digests = self.month_digests()
        posts = self.merged.posts(months or digests)
        return _posts_in_scope(self.scope, posts, self.folder) if self.is_narrowed else posts

    def messages(self, months: Collection[str] = ()) -> Query | None:
        """Return the messages in scope of the given months or of all, or None if no source has messages."""
        if not (messages := self.merged.messages()):
            return None
        if months:
            messages = sql(f"FROM given WHERE month IN ({', '.join(map(literal, months))})", given=messages)
        if not self.is_narrowed:
            return messages
        self.month_digests()
        return _messages_in_scope(self.scope, messages, self.folder)

    def message_digests(self) -> dict[str, str]:
        """Return a digest of each month's messages in scope."""
        if not self.is_narrowed:
            return self.merged.message_digests()
        self.month_digests()
        return read_json(self.folder / "message_months.json")

    def sources(self) -> pl.DataFrame:
        """Return the `sources` table, with first_post cleared wherever it names an excluded user."""
        names = self.scope.excluded["user_id"].to_list()
        first = pl.col("first_post")
        shown = pl.when(~first.str.contains_any(names)).then(first) if names else first
        return self.merged.sources.with_columns(first_post=shown)

    def follows(self) -> Query:
        """Return the follows that are in scope: those that the sources state, or those made from messages."""
        follows = self.merged.follows()
        if kinds := self.merged.study.settings.follows.made_from:
            if not ((messages := self.merged.messages()) and (actions := self.messages())):
                raise InputError(
                    "follows.made_from needs messages, and the sources hold only bookmarks. Unset it."
                )
            follows = ties_from_messages(actions, messages, kinds)
        return self.scope.follows(follows) if self.is_narrowed else follows

    def accounts(self) -> Query:
        """Return the known accounts, without those of excluded users."""
        accounts, excluded = self.merged.accounts(), self.scope.excluded
        if self.merged.study.settings.follows.made_from:
            # What a crawl knows of stated follows says nothing about ties that are made from messages.
            accounts = with_columns(accounts, fans="NULL::BIGINT", has_whole_list="NULL::BOOLEAN")
        return sql("FROM accounts ANTI JOIN excluded USING (user_id)", accounts=accounts, excluded=excluded)

    def titles(self) -> Query:
        """Return the titles of the bookmarks that are in scope. A message's title is its text."""
        titles = self.merged.titles()
        if messages := self.messages():
            titles = merge_messages.with_texts_as_titles(titles, messages)
        if not self.is_narrowed:
            return titles
        return sql("FROM titles SEMI JOIN posts USING (bookmark)", titles=titles, posts=self.posts())

    def month_digests(self) -> dict[str, str]:
        """Return a digest of each month's posts in scope, and apply the scope first if that is not cached."""
        if not self.is_narrowed:
            return self.merged.month_digests()
        folder = self.merged.study.cache_entries.get("merged", self.folder.name, self._apply_scope)
        return read_json(folder / "months.json")

    def _apply_scope(self, folder: Path) -> None:
        """Write the excluded users, the k-core and each month's digest into a cache entry's folder."""
        posts, settings = self.all_posts(), self.merged.study.settings.scope
        matches = self._match_users(posts)
        matches.write_parquet(folder / _EXCLUDED_FILE)
        scope = self._build_scope(matches)
        if settings.core > 1:
            users, bookmarks = k_core(scope.filter_before_core(posts), settings.core)
            users.write(folder / "users.parquet")
            bookmarks.write(folder / "bookmarks.parquet")
        if not (
            digests := month_digests([slot_digests(_posts_in_scope(scope, posts, folder))], [], scope.zone)
        ):
            raise InputError(
                f"The scope leaves no post. {settings.describe()} Widen the settings of `scope`."
            )
        (folder / "months.json").write_text(json.dumps(digests))
        messages = self.merged.messages()
        digests = message_digests(_messages_in_scope(scope, messages, folder)) if messages else {}
        (folder / "message_months.json").write_text(json.dumps(digests))

    def _match_users(self, posts: Query) -> pl.DataFrame:
        """Resolve the names in `exclude_users`, and return each match's position in that list and user_id."""
        study, accounts = self.merged.study, self.merged.accounts()
        if not (names := study.settings.scope.exclude_users):
            return _NO_MATCHES
        users = sql(
            """SELECT user_id FROM posts UNION ALL SELECT unnest([fan_id, user_id]) FROM follows
               UNION ALL SELECT user_id FROM accounts""",
            posts=posts,
            follows=self.merged.follows(),
            accounts=accounts,
        )
        if not study.settings.posts.pseudonymize:
            if study.settings.study.key_fingerprint:
                # Someone who was left out by their pseudonym stays out when pseudonyms are switched off.
                with suppress(InputError):
                    alias = pseudonym_sql("user_id", pseudonym_key(study))
                    text = f"SELECT user_id, handle FROM a UNION SELECT user_id, {alias} FROM users"
                    accounts = sql(text, a=accounts, users=users)
            return match_users(names, users, accounts)
        # Readings with pseudonyms hold no handles, but a crawl's own files do.
        to_pseudonym = partial(pseudonym, key=pseudonym_key(study))
        handles = [
            (to_pseudonym(user), handle)
            for file in study.crawls.glob("*/accounts-*.parquet")
            for user, handle in parquet([file]).pl().select("user_id", "handle").drop_nulls().rows()
        ]
        schema = {"user_id": pl.String, "handle": pl.String}
        return match_users(names, users, pl.DataFrame(handles, schema, orient="row"), pseudonym=to_pseudonym)

    def _build_scope(self, matches: pl.DataFrame) -> Scope:
        """Build the `Scope` that excludes the matched users, and note the names that matched nobody."""
        settings, matched = self.merged.study.settings.scope, set(matches["position"])
        unknown = (name for position, name in enumerate(settings.exclude_users) if position not in matched)
        zone = self.merged.sources["time_zone"][0]
        return Scope(settings, zone, matches.select("user_id").unique(), tuple(dict.fromkeys(unknown)))


def _posts_in_scope(scope: Scope, posts: Query, folder: Path) -> Query:
    """Filter posts by every rule of the scope, using the k-core that is stored in `folder`."""
    posts = scope.filter_before_core(posts)
    return posts if scope.settings.core == 1 else _in_core(posts, folder)


def _messages_in_scope(scope: Scope, messages: Query, folder: Path) -> Query:
    """Filter messages as posts are filtered. A message is in the k-core if one of its posts is."""
    messages = scope.filter_before_core(messages)
    if scope.settings.core == 1:
        return messages
    each = sql("SELECT key, user_id, unnest(bookmarks) AS bookmark FROM messages", messages=messages)
    return sql("FROM messages SEMI JOIN kept USING (key)", messages=messages, kept=_in_core(each, folder))


def _in_core(posts: Query, folder: Path) -> Query:
    """Keep the rows whose user and bookmark are both in the k-core that is stored in `folder`."""
    return sql(
        "FROM posts SEMI JOIN users USING (user_id) SEMI JOIN bookmarks USING (bookmark)",
        posts=posts,
        users=parquet([folder / "users.parquet"]),
        bookmarks=parquet([folder / "bookmarks.parquet"]),
    )


def stored_sources(study: StudyFolder) -> ScopedSources:
    """Return the scoped sources that the stored `sources` table names.

    Posts thus come from the sources that passed their checks, not from what lies in the folders now.
    """
    return ScopedSources(
        MergedSources(study, study.store.scan("sources", study.store.require("sources").parts).pl())
    )


def scope_fingerprints(study: StudyFolder) -> dict[str, str]:
    """Return a hash of each scope setting, for a step to watch.

    The values are hashed because a manifest may not hold a user's name.
    """
    return {f"scope.{key}": fingerprint(value) for key, value in study.settings.scope}
