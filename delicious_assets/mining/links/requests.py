"""Answers requests for one user's predicted ties."""

from collections.abc import Callable
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING

import polars as pl

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.errors import InputError
from delicious_assets.settings.model import Settings

if TYPE_CHECKING:
    from delicious_assets.mining.links.stored_model import StoredModel


class TieSuggester:
    """Suggests whom a user might follow, from a built study. One instance may serve several threads."""

    def __init__(self, table: Callable[[str], Query], settings: Settings) -> None:
        self._table, self._lock = table, Lock()

    def suggest(self, user: str, top: int = 10) -> pl.DataFrame:
        """Return a user's likeliest new ties, best first, with the columns of `predicted_links`.

        The rows are the stored ones, or else the same rows computed now. People whom the user has followed
        since the run are left out. A user for whom the model has nobody gets suggestions from the follows.
        """
        if top < 1:
            raise InputError(f"top must be at least 1, not {top}.")
        stored = self._table("predicted_links")
        rows = sql(f"FROM t WHERE user_id = {literal(user)}", t=stored).pl()
        if rows.is_empty():
            with self._lock:
                model = self._model
            if model and (predicted := model.predict(user)) is not None:
                rows = predicted
        followed = sql(f"SELECT user_id FROM t WHERE fan_id = {literal(user)}", t=self._table("follows")).pl()
        rows = rows.filter(~pl.col("candidate_id").is_in(followed["user_id"].implode())).sort("rank")
        if rows.is_empty() and _has_rows(stored):
            rows = self._from_follows(user, followed, top).cast(rows.schema)
        return rows.head(top).with_columns(rank=pl.int_range(1, pl.len() + 1))

    @cached_property
    def _model(self) -> "StoredModel | None":
        """Return the stored model. There is none if every user has rows, or once a post is withdrawn."""
        if not _has_rows(table := self._table("link_model")):
            return None
        from delicious_assets.mining.links.stored_model import StoredModel

        return StoredModel(table)

    @cached_property
    def _fans(self) -> pl.DataFrame:
        """Return each followed user's number of `fans`, the most followed first."""
        text = "SELECT user_id, count(*) AS fans FROM t GROUP BY ALL ORDER BY fans DESC, user_id"
        return sql(text, t=self._table("follows")).pl()

    def _from_follows(self, user: str, followed: pl.DataFrame, top: int) -> pl.DataFrame:
        """Suggest those who are followed most by the people whom the user follows, and then by everyone.

        If a crawl has only part of the user's follows, nobody is suggested, as they may be followed already.
        """
        if len(followed):
            text = "SELECT user_id, count(*) AS near FROM t WHERE fan_id IN (FROM followed) GROUP BY ALL"
            near = sql(text, t=self._table("follows"), followed=followed).pl()
            counts = self._fans.join(near, "user_id", how="left").fill_null(0)
        else:
            # One more is taken, because the user may be among the most followed.
            counts = self._fans.head(top + 1).with_columns(near=0)
        return sql(
            f"""SELECT {literal(user)} AS user_id, candidate_id, near + fans / (fans + 1) AS score, 0 AS rank,
                    if(near > 0, 'Followed by ' || near || ' of the people whom this user follows.',
                       'Followed by ' || fans || if(fans = 1, ' user.', ' users.')) AS reason,
                    'graph' AS evidence, 'most_popular' AS model,
                    []::VARCHAR[] AS shared_friends, []::VARCHAR[] AS shared_bookmarks,
                    []::VARCHAR[] AS shared_tags
                FROM counts
                WHERE candidate_id <> {literal(user)} AND candidate_id NOT IN (FROM followed)
                  AND NOT EXISTS (FROM accounts a WHERE a.user_id = {literal(user)} AND NOT has_whole_list)
                ORDER BY score DESC, candidate_id LIMIT {top:d}""",
            followed=followed,
            counts=counts.rename({"user_id": "candidate_id"}),
            accounts=self._table("accounts"),
        ).pl()


def _has_rows(table: Query) -> bool:
    """Return whether a table has any row."""
    return not sql("SELECT 1 FROM t LIMIT 1", t=table).pl().is_empty()
