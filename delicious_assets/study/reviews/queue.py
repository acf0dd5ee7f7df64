"""This module shows a moderator the queue of flags, and each flag's history."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import polars as pl
from pydantic import ValidationError

from delicious_assets.compute.engine import Query, sql
from delicious_assets.errors import InputError
from delicious_assets.settings.alerts import AlertSettings
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.querying import run_query
from delicious_assets.study.reviews.file import load_history, warn_of_broken_lines
from delicious_assets.study.reviews.filters import FlagFilter
from delicious_assets.study.reviews.flags import reviewed_flags, with_rank
from delicious_assets.study.reviews.ring_ids import current_ring_id
from delicious_assets.study.reviews.status import with_status

_SHOWN_VERSIONS: WeakKeyDictionary[StudyFolder, dict[str, str]] = WeakKeyDictionary()
_HISTORY_SCHEMA = pl.Schema(
    {
        "alert": pl.String(),
        "step": pl.Int64(),
        "recorded_at": pl.Datetime("us", "UTC"),
        "event": pl.String(),
        "moderator": pl.String(),
        "note": pl.String(),
        "is_undone": pl.Boolean(),
        "members": pl.Int64(),
        "posts": pl.Int64(),
    }
)


class FlagQueue:
    """This holds the flags of the table `alerts`, with the reviews that there are at this moment."""

    def __init__(self, study: StudyFolder, alerts: pl.DataFrame) -> None:
        """Read the reviews. `alerts` has the rows of the stored table."""
        # The table of an earlier release is ranked by its posts until the next run.
        self._alerts = alerts if "rank" in alerts.columns else _with_even_certainty(alerts).pl()
        self._study, self.history = study, load_history(study, alerts)

    @classmethod
    def of(cls, study: StudyFolder) -> "FlagQueue":
        """Return the study's queue, or raise an error if the table `alerts` has not been built."""
        study.store.require("alerts")
        return cls(study, run_query(study, "FROM alerts"))

    @cached_property
    def flags(self) -> pl.DataFrame:
        """Return today's flags and those that are left out, in the queue's order."""
        return self._known.filter(pl.col("status") != "gone")

    def find(self, name: str) -> pl.DataFrame:
        """Return the flag with this present or former id, or else every flag that has this member.

        A flag that is gone is returned, as the reviews recorded it, only if no other one matches.
        """
        for flags in (self.flags, self._known):
            alert = name
            if name not in flags["alert"] and name.startswith("ring-"):
                alert = current_ring_id(self._study, name, flags.filter(kind="ring"), self.history) or name
            for condition in (pl.col("alert") == alert, pl.col("users").list.contains(pl.lit(name))):
                if len(found := flags.filter(condition)):
                    return found
        return self.flags.clear()

    def select(self, names: Sequence[str]) -> pl.DataFrame:
        """Return the flags that these ids or members' names find. Raise an error if one finds none."""
        found = {name: self.find(name)["alert"] for name in names}
        if unknown := [name for name, alerts in found.items() if alerts.is_empty()]:
            raise InputError(
                f"No flag has the id or the member {unknown[0]!r}. `delicious review --all` lists the flags."
            )
        return self._known.filter(pl.col("alert").is_in([a for alerts in found.values() for a in alerts]))

    def events(self, flags: pl.DataFrame) -> pl.DataFrame:
        """Return each flag's decisions, undos and deliveries, oldest first, with its size at the time."""
        rows = [
            (
                *(flag["alert"], step, review.at, review.event, review.by or None, review.note or None),
                *(is_undone, len(review.users), sum(review.users.values())),
            )
            for flag in flags.iter_rows(named=True)
            for step, (review, is_undone) in enumerate(self.history.events(flag), start=1)
        ]
        return pl.DataFrame(rows, _HISTORY_SCHEMA, orient="row")

    @cached_property
    def _known(self) -> pl.DataFrame:
        """Return today's flags, and without a rank those that only their decisions still hold."""
        flags = self._alerts
        if decisions := [review for review in self.history.reviews if review.is_decision]:
            former = reviewed_flags(decisions).join(flags, "alert", how="anti")
            flags = pl.concat([flags, former], how="diagonal_relaxed")
        return with_status(flags, self.history, self._study.settings.of(AlertSettings))


def shown_versions(study: StudyFolder) -> dict[str, str]:
    """Return the mutable map from each flag's id to the version last shown through this study object."""
    return _SHOWN_VERSIONS.setdefault(study, {})


def review_queue(study: StudyFolder, *alerts: str, **filters: Any) -> pl.DataFrame:
    """Return the last run's `alerts` and the flags that are left out, with every decision up to now.

    Those that need a review come first, by `rank`. `decide` refuses a flag that has changed since it was
    returned here.

    alerts: only these flags, each by a present or former id or by a member's name.
    filters: `status`, `kind`, `search`, `min_members` and `min_posts`.
    """
    try:
        wanted = FlagFilter(**filters)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        known = ", ".join(FlagFilter.model_fields)
        raise InputError(f"{error['loc'][0]}: {error['msg']}. The filters are {known}.") from None
    queue = FlagQueue.of(study)
    warn_of_broken_lines(study)
    return mark_as_shown(study, wanted.apply(queue.select(alerts) if alerts else queue.flags))


def review_history(study: StudyFolder, *alerts: str) -> pl.DataFrame:
    """Return who decided what and when, oldest first, for these flags or else for all in the queue."""
    queue = FlagQueue.of(study)
    warn_of_broken_lines(study)
    return queue.events(queue.select(alerts) if alerts else queue.flags)


def mark_as_shown(study: StudyFolder, flags: pl.DataFrame) -> pl.DataFrame:
    """Remember that the user was shown these versions of the flags, and return the flags."""
    shown_versions(study).update(flags.select("alert", "version").rows())
    return flags


def _with_even_certainty(alerts: pl.DataFrame) -> Query:
    """Add the columns that ranking brought to a table that lacks them, with one certainty for all flags."""
    text = "SELECT *, 0.5::DOUBLE AS certainty, NULL::DOUBLE AS median_gap_seconds FROM t"
    return with_rank(sql(text, t=alerts))
