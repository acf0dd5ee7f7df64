"""Answers requests for one user's most similar users."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from delicious_assets.common.suggestions.serving import UserSuggester
from delicious_assets.compute.engine import sql
from delicious_assets.mining.interests.settings import InterestSettings

if TYPE_CHECKING:
    from delicious_assets.mining.interests.finder import PeopleFinder

_MOST_ACTIVE_KEPT = 1000


class PeopleSuggester(UserSuggester):
    """Suggests people with like interests from a built study. One instance may serve several threads."""

    def suggest(self, user: str, top: int = 10) -> pl.DataFrame:
        """Return a user's most similar users, best first, with the columns of `similar_users`.

        The rows are the stored ones, or else the same rows computed now. A user who arrived since the last
        whole run is described by their posts. One who shares nothing gets active people, with a score of 0.
        """
        rows = self._stored_rows("similar_users", user, top)
        if len(rows) < top and (computed := self._compute(user, top)) is not None:
            rows = computed
        if rows.is_empty():
            active = self._once("active", self._read_active_people).filter(pl.col("other_id") != user)
            zeros = dict.fromkeys(["score", "bookmarks_in_common", "tags_in_common", "rank"], 0)
            filled = active.head(top).with_columns(user_id=pl.lit(user), **zeros)
            rows = filled.select(rows.columns).cast(rows.schema)
        # Withdrawing a post leaves gaps in the stored ranks, and blanks the reasons that may reveal it.
        return rows.with_columns(
            rank=pl.int_range(1, pl.len() + 1),
            reason=pl.col("reason").replace(
                "", "Both had bookmarks or tags in common at the last whole run."
            ),
        )

    def _compute(self, user: str, top: int) -> pl.DataFrame | None:
        """Search the users' profiles, or return None if there are none, as after a withdrawal."""
        if (finder := self._once("finder", self._load_finder)) is None:
            return None
        if (position := finder.users.index_of(user)) is not None:
            rows = finder.for_members(np.array([position]), top)
            if len(rows):
                return rows
        posts = self._posts(user, "tags")
        return finder.for_posts(user, posts, top) if len(posts) else None

    def _load_finder(self) -> "PeopleFinder | None":
        """Index the stored profiles, or return None if there are none."""
        if (profiles := self._table("interest_profiles").pl()).is_empty():
            return None
        from delicious_assets.mining.interests.finder import PeopleFinder

        features, settings = self._table("interest_features"), self._settings.of(InterestSettings)
        return PeopleFinder.from_tables(profiles, features, settings)

    def _read_active_people(self) -> pl.DataFrame:
        """Return other_id and reason for those who posted in the latest months, the most followed first."""
        return sql(
            f"""SELECT user_id AS other_id,
                    format('Active lately, with {{:,}} {{}} in {{}}{{}}.',
                        posts, if(posts = 1, 'post', 'posts'), month,
                        coalesce(format(' and {{:,}} {{}}', fans, if(fans = 1, 'fan', 'fans')), '')) AS reason
                FROM (SELECT user_id, max(month) AS month, arg_max(posts, month) AS posts FROM t GROUP BY ALL)
                LEFT JOIN (SELECT user_id, count(*) AS fans FROM follows GROUP BY ALL) USING (user_id)
                ORDER BY month DESC, fans DESC NULLS LAST, posts DESC, user_id LIMIT {_MOST_ACTIVE_KEPT}""",
            t=self._table("monthly_activity"),
            follows=self._table("follows"),
        ).pl()
