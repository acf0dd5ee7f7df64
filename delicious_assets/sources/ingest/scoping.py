"""The merged sources within the study's scope, and a digest of each month of them."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import polars as pl

from delicious_assets.compute.engine import Query, parquet, sql
from delicious_assets.compute.keyed_hashes import pseudonym
from delicious_assets.errors import InputError
from delicious_assets.sources.ingest.digests import by_slot, month_digests
from delicious_assets.sources.ingest.merging import Merged
from delicious_assets.sources.scope.names import match_users
from delicious_assets.sources.scope.narrowing import Scope, k_core
from delicious_assets.store.code_version import code_version
from delicious_assets.store.files import fingerprint, read_json
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.pseudonyms import pseudonym_key

_MATCHES = "excluded.parquet"
_NO_MATCHES = pl.DataFrame(schema={"position": pl.Int64, "user_id": pl.String})


@dataclass(frozen=True)
class Scoped:
    """With no scope, this is `merged` itself."""

    merged: Merged

    @property
    def is_narrowed(self) -> bool:
        return bool(self.merged.study.settings.scope.rules())

    @property
    def folder(self) -> Path:
        scope = self.merged.study.settings.scope.model_dump()
        return self.merged.folder.with_name(
            fingerprint(self.merged.folder.name, scope, code_version(__name__))
        )

    @cached_property
    def scope(self) -> Scope:
        if not self.merged.study.settings.scope.exclude_users:
            return self._scope_with(_NO_MATCHES)
        self.month_digests()
        return self._scope_with(parquet([self.folder / _MATCHES]).pl())

    def all_posts(self) -> Query:
        """Whether in scope or not."""
        return self.merged.posts(self.merged.month_digests())

    def posts(self, months: Collection[str] = ()) -> Query:
        """Those of some months, or of all."""
        digests = self.month_digests()
        posts = self.merged.posts(months or digests)
        return _kept(self.scope, posts, self.folder) if self.is_narrowed else posts

    def sources(self) -> pl.DataFrame:
        """Without a first post that names a user who is excluded."""
        names = self.scope.excluded["user_id"].to_list()
        first = pl.col("first_post")
        shown = pl.when(~first.str.contains_any(names)).then(first) if names else first
        return self.merged.sources.with_columns(first_post=shown)

    def follows(self) -> Query:
        return self.scope.follows(self.merged.follows()) if self.is_narrowed else self.merged.follows()

    def accounts(self) -> Query:
        accounts, excluded = self.merged.accounts(), self.scope.excluded
        return sql("FROM accounts ANTI JOIN excluded USING (user_id)", accounts=accounts, excluded=excluded)

    def titles(self) -> Query:
        titles = self.merged.titles()
        if not self.is_narrowed:
            return titles
        return sql("FROM titles SEMI JOIN posts USING (bookmark)", titles=titles, posts=self.posts())

    def month_digests(self) -> dict[str, str]:
        if not self.is_narrowed:
            return self.merged.month_digests()
        folder = self.merged.study.cache_entries.get("merged", self.folder.name, self._apply_scope)
        return read_json(folder / "months.json")

    def _apply_scope(self, folder: Path) -> None:
        """Write the excluded users, the k-core and each month's digest into a cache entry's folder."""
        posts, settings = self.all_posts(), self.merged.study.settings.scope
        matches = self._match_users(posts)
        matches.write_parquet(folder / _MATCHES)
        scope = self._scope_with(matches)
        if settings.core > 1:
            users, bookmarks = k_core(scope.before_core(posts), settings.core)
            users.write(folder / "users.parquet")
            bookmarks.write(folder / "bookmarks.parquet")
        if not (digests := month_digests([by_slot(_kept(scope, posts, folder))], [], scope.zone)):
            raise InputError(
                f"The scope leaves no post. {settings.describe()} Widen the settings of `scope`."
            )
        (folder / "months.json").write_text(json.dumps(digests))

    def _match_users(self, posts: Query) -> pl.DataFrame:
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
            return match_users(names, users, accounts)
        # Readings with pseudonyms hold no handles, but a crawl's own files do.
        hide = partial(pseudonym, key=pseudonym_key(study))
        handles = [
            (hide(user), handle)
            for file in study.crawls.glob("*/accounts-*.parquet")
            for user, handle in parquet([file]).pl().select("user_id", "handle").drop_nulls().rows()
        ]
        schema = {"user_id": pl.String, "handle": pl.String}
        return match_users(names, users, pl.DataFrame(handles, schema, orient="row"), pseudonym=hide)

    def _scope_with(self, matches: pl.DataFrame) -> Scope:
        settings, found = self.merged.study.settings.scope, set(matches["position"])
        unknown = (name for position, name in enumerate(settings.exclude_users) if position not in found)
        zone = self.merged.sources["time_zone"][0]
        return Scope(settings, zone, matches.select("user_id").unique(), tuple(dict.fromkeys(unknown)))


def _kept(scope: Scope, posts: Query, folder: Path) -> Query:
    posts = scope.before_core(posts)
    if scope.settings.core == 1:
        return posts
    return sql(
        "FROM posts SEMI JOIN users USING (user_id) SEMI JOIN bookmarks USING (bookmark)",
        posts=posts,
        users=parquet([folder / "users.parquet"]),
        bookmarks=parquet([folder / "bookmarks.parquet"]),
    )


def stored_sources(study: StudyFolder) -> Scoped:
    """Posts come from the sources that passed their checks, not from what lies in the folders now."""
    return Scoped(Merged(study, study.store.scan("sources", study.store.require("sources").parts).pl()))


def scope_facts(study: StudyFolder) -> dict[str, str]:
    """For a step to watch. Hashed, since a manifest may not hold a user's name."""
    return {f"scope.{key}": fingerprint(value) for key, value in study.settings.scope}
