"""Reads one of the two studies in a comparison. Only its posts and follows need to be built."""

from functools import cached_property

import polars as pl

from delicious_assets.common.coverage import FollowCoverage
from delicious_assets.compute.engine import Query, spill, sql
from delicious_assets.compute.placeholders import is_placeholder_sql
from delicious_assets.errors import InputError
from delicious_assets.settings.tracking import flat_values
from delicious_assets.sources.ingest.scoping import scope_fingerprints
from delicious_assets.store.manifest import WHOLE
from delicious_assets.study.folder import StudyFolder
from delicious_assets.views.words import isolate_bidi

_NAME_LENGTH = 30


class Side:
    """One of the two compared studies, with its letter, its label and the counts that the page needs."""

    def __init__(self, letter: str, study: StudyFolder) -> None:
        """Open the study. Raise InputError if its scope has changed since its posts were read."""
        self.letter, self.settings = letter, study.settings
        self.posts, self.follows = study.rows("posts"), study.rows("follows")
        self._study, self._manifests = study, study.store.manifests()
        accounts = study.rows("accounts") if "accounts" in self._manifests else None
        self.coverage = FollowCoverage(self.follows, accounts)
        # The page states the scope, so the posts must be those of this one.
        built_with, scope = self._manifests["follows"].parts[WHOLE].inputs, scope_fingerprints(study)
        may_differ = self.settings.scope.rules() or scope.keys() & built_with.keys()
        if may_differ and not scope.items() <= built_with.items():
            raise InputError(
                f"{study.folder}: its scope has changed since its posts were read. "
                f"Run `delicious run --study {study.folder} --only posts` first."
            )
        # A study is named after its first file, and a personal export after its user.
        self.name = "pseudonymized" if self.settings.posts.pseudonymize else study.folder.name
        mark = " (synthetic)" if self.settings.study.is_synthetic else ""
        if ties := self.settings.follows.label():
            mark += f" (follows are {ties})"
        self.label = f"{letter}: {isolate_bidi(self.name, _NAME_LENGTH)}{mark}"

    def table(self, name: str) -> Query | None:
        """Return a table's rows, or None unless it was built from the study's present posts and settings."""
        return (
            self._study.rows(name)
            if self._is_current(name) and self._study.store.intact_manifest(name)
            else None
        )

    @cached_property
    def user_tags(self) -> Query:
        """Return (user_id, tag, posts), from the stored table if it is current, or else from the posts."""
        counted = sql(
            """SELECT user_id, tag, count(*) AS posts
               FROM (SELECT user_id, unnest(tags) AS tag FROM posts) GROUP BY ALL""",
            posts=self.posts,
        )
        return self.table("user_tags") or spill(counted)

    @cached_property
    def histograms(self) -> dict[str, pl.DataFrame]:
        """Return a histogram of each quantity: its positive values `x` in order, and the `count` of each."""
        values = {
            "posts_per_user": "SELECT count(*) AS x FROM posts GROUP BY user_id",
            "savers": f"SELECT count(*) AS x FROM posts WHERE NOT {is_placeholder_sql()} GROUP BY bookmark",
            "tags": "SELECT sum(posts)::BIGINT AS x FROM user_tags GROUP BY tag",
            "tags_per_post": "SELECT len(tags) AS x FROM posts",
            "fans": "SELECT fans AS x FROM fans",
        }
        counted = sql("SELECT count(*) AS fans FROM t GROUP BY user_id", t=self.follows)
        tables = {"posts": self.posts, "fans": self.coverage.fans() or counted, "user_tags": self.user_tags}
        return {
            name: sql(
                f"SELECT x, count(*) AS count FROM ({text}) WHERE x > 0 GROUP BY x ORDER BY x", **tables
            ).pl()
            for name, text in values.items()
        }

    def count(self, quantity: str) -> int:
        """Count the items, such as users or tags, that have a positive value of a quantity."""
        return int(self.histograms[quantity]["count"].sum())

    def total(self, quantity: str) -> int:
        """Sum a quantity over all items.

        For example, the total of `posts_per_user` is the number of posts.
        """
        return int(self.histograms[quantity].select(pl.col("x").dot("count")).item())

    def expected_vocabulary(self, posts: float) -> float:
        """Return the expected number of distinct tags in a random sample of about `posts` posts.

        This is rarefaction, in which each post is kept independently with the same probability.
        """
        missed = pl.lit(1 - posts / self.total("posts_per_user")) ** pl.col("x")
        return float(self.histograms["tags"].select((1 - missed).dot("count")).item())

    def _is_current(self, name: str) -> bool:
        """Tell whether a table and its inputs were built from the present settings and upstream tables."""
        manifest, settings = self._manifests.get(name), flat_values(self.settings)
        if manifest is None or any(settings.get(key) != value for key, value in manifest.settings.items()):
            return False
        inputs = manifest.parts[WHOLE].inputs if WHOLE in manifest.parts else {}
        return all(
            self._manifests[table].digest == digest and self._is_current(table)
            for table, digest in inputs.items()
            if table in self._manifests
        )
