"""One of the two studies, which is only read. It needs no table but its posts."""

from functools import cached_property

import polars as pl

from delicious_assets.common.coverage import Coverage
from delicious_assets.compute.engine import Query, spill, sql
from delicious_assets.errors import InputError
from delicious_assets.settings.tracking import flat_values
from delicious_assets.sources.ingest.scoping import scope_facts
from delicious_assets.store.manifest import WHOLE
from delicious_assets.study.folder import StudyFolder
from delicious_assets.views.words import isolated

_NAME_LETTERS = 30


class Side:
    def __init__(self, letter: str, study: StudyFolder) -> None:
        self.letter, self.settings = letter, study.settings
        self.posts, self.follows = study.rows("posts"), study.rows("follows")
        self._study, self._manifests = study, study.store.manifests()
        accounts = study.rows("accounts") if "accounts" in self._manifests else None
        self.coverage = Coverage(self.follows, accounts)
        # The page states the scope, so the posts must be those of this one.
        built_with, scope = self._manifests["follows"].parts[WHOLE].inputs, scope_facts(study)
        may_differ = self.settings.scope.rules() or scope.keys() & built_with.keys()
        if may_differ and not scope.items() <= built_with.items():
            raise InputError(
                f"{study.folder}: its scope has changed since its posts were read. "
                f"Run `delicious run --study {study.folder} --only posts` first."
            )
        # A study is named after its first file, and a personal export after its user.
        self.name = "pseudonymized" if self.settings.posts.pseudonymize else study.folder.name
        mark = " (synthetic)" if self.settings.study.is_synthetic else ""
        self.label = f"{letter}: {isolated(self.name, _NAME_LETTERS)}{mark}"

    def table(self, name: str) -> Query | None:
        """None unless it was built from the posts and the settings that the study has now."""
        return self._study.rows(name) if self._is_current(name) and self._study.store.whole(name) else None

    @cached_property
    def user_tags(self) -> Query:
        counted = sql(
            """SELECT user_id, tag, count(*) AS posts
               FROM (SELECT user_id, unnest(tags) AS tag FROM posts) GROUP BY ALL""",
            posts=self.posts,
        )
        return self.table("user_tags") or spill(counted)

    @cached_property
    def histograms(self) -> dict[str, pl.DataFrame]:
        """By quantity: each positive value `x` in order, and its `count`."""
        values = {
            "posts_per_user": "SELECT count(*) AS x FROM posts GROUP BY user_id",
            "savers": "SELECT count(*) AS x FROM posts GROUP BY bookmark",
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
        return int(self.histograms[quantity]["count"].sum())

    def total(self, quantity: str) -> int:
        return int(self.histograms[quantity].select(pl.col("x").dot("count")).item())

    def vocabulary(self, posts: float) -> float:
        """The distinct tags to be expected if each post is kept by a lot that leaves so many."""
        missed = pl.lit(1 - posts / self.total("posts_per_user")) ** pl.col("x")
        return float(self.histograms["tags"].select((1 - missed).dot("count")).item())

    def _is_current(self, name: str) -> bool:
        manifest, today = self._manifests.get(name), flat_values(self.settings)
        if manifest is None or any(today.get(key) != value for key, value in manifest.settings.items()):
            return False
        inputs = manifest.parts[WHOLE].inputs if WHOLE in manifest.parts else {}
        return all(
            self._manifests[table].digest == digest and self._is_current(table)
            for table, digest in inputs.items()
            if table in self._manifests
        )
