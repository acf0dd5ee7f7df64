"""This module shows a moderator the queue of flags, and records their decisions on it."""

import logging
from collections.abc import Mapping, Sequence
from typing import get_args
from weakref import WeakKeyDictionary

import polars as pl

from delicious_assets.errors import InputError
from delicious_assets.settings.alerts import AlertSettings
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.querying import run_query
from delicious_assets.study.reviews.file import appending, load_history, read
from delicious_assets.study.reviews.history import Decision, Flag, Review
from delicious_assets.study.reviews.ring_ids import current_ring_id
from delicious_assets.study.reviews.status import with_status
from delicious_assets.study.reviews.versions import changes_since, has_same_evidence

log = logging.getLogger(__name__)

_SHOWN_VERSIONS: WeakKeyDictionary[StudyFolder, dict[str, str]] = WeakKeyDictionary()


class ReviewConflict(InputError):
    """This error means that nothing was decided, because some flags changed after they were shown."""

    def __init__(self, flags: pl.DataFrame, changes: Mapping[str, Sequence[str]]) -> None:
        """Keep the changed flags, and build a message that says what changed in each."""
        self.flags = flags.filter(pl.col("alert").is_in(list(changes)))
        """The flags that changed, as they now stand."""
        self.changes = changes
        """Sentences that say what changed, by the flag's present id."""
        details = " ".join(f"{alert}: {' '.join(sentences)}" for alert, sentences in changes.items())
        super().__init__(
            f"Nothing was decided. {details} Read the flag again, and then repeat your decision."
        )


def shown_versions(study: StudyFolder) -> dict[str, str]:
    """Return the mutable map from each flag's id to the version last shown through this study object."""
    return _SHOWN_VERSIONS.setdefault(study, {})


def review_queue(study: StudyFolder, *alerts: str) -> pl.DataFrame:
    """Return the last run's `alerts`, with every decision up to now and its `note`.

    Those that need a review come first. `decide` refuses a flag that has changed since it was returned here.

    alerts: only these flags, each by a present or former id or, for an account, by its name.
    """
    flags = _stored_flags(study)
    if alerts:
        flags = flags.filter(pl.col("alert").is_in(list(_current_ids(study, flags, alerts).values())))
    return _mark_as_shown(study, flags)


def decide(
    study: StudyFolder, alerts: str | Sequence[str], decision: Decision, note: str = ""
) -> pl.DataFrame:
    """Mark flags as cleared or confirmed, and return them as they now stand.

    If a flag's evidence or decision has changed since `review_queue` returned it for this study object, this
    raises `ReviewConflict` and decides on none of them.
    """
    if decision not in get_args(Decision):
        raise InputError(f"A flag is cleared or confirmed, not {decision!r}.")
    named = [alerts] if isinstance(alerts, str) else alerts
    if not named:
        raise InputError("Name a flag to decide on. `delicious review` lists them.")
    flags = _stored_flags(study)
    ids = _current_ids(study, flags, named)
    flags = flags.filter(pl.col("alert").is_in(list(ids.values())))
    rings = set(flags.filter(kind="ring")["alert"])
    if renamed := {
        alert: [f"It was {name}, but its members have changed. Decide on it by its new id."]
        for name, alert in ids.items()
        if alert in rings and alert != name
    }:
        raise ReviewConflict(_with_current_status(study, flags), renamed)
    shown = shown_versions(study)
    for flag in record_decision(study, flags, decision, note, shown=shown).iter_rows(named=True):
        # The person may never have been shown this decision, or may share a login with whoever made it.
        if flag["decision"]:
            earlier = f"{flag['decision']} on {flag['decided_at']:%Y-%m-%d}"
            earlier += f" with the note {flag['note']!r}" if flag["note"] else ""
            log.warning("%s had been %s. Your decision overrules that.", flag["alert"], earlier)
    return _mark_as_shown(study, flags)


def record_decision(
    study: StudyFolder, flags: pl.DataFrame, decision: Decision, note: str, *, shown: Mapping[str, str]
) -> pl.DataFrame:
    """Record one decision for some rows of `alerts`, and return them as they stood just before.

    shown: the version that the person saw, by the flag's id. If one is outdated, raise `ReviewConflict`.
    """
    # A note from a terminal may hold bytes that are not valid Unicode.
    note = note.encode(errors="replace").decode()

    def is_repeat(flag: Flag) -> bool:
        """Tell whether the flag already has this same decision and note, on the evidence that was shown.

        A double click sends one decision twice, and the second must not conflict with the first.
        """
        is_same = (flag["status"], flag["note"] or "") == (decision, note)
        return is_same and has_same_evidence(shown[flag["alert"]], flag["version"])

    # The check is made under the lock, so that of two decisions at one moment the second sees the first.
    with appending(study) as added:
        before = _with_current_status(study, flags)
        changes = {}
        for flag in before.iter_rows(named=True):
            changed = changes_since(shown.get(flag["alert"], flag["version"]), flag)
            if not changed:
                added.append(Review.now(decision, flag, note))
            elif not is_repeat(flag):
                changes[flag["alert"]] = changed
        if changes:
            raise ReviewConflict(before, changes)
    return before


def _stored_flags(study: StudyFolder) -> pl.DataFrame:
    """Read the `alerts` table, or raise an error if it has not been built."""
    study.store.require("alerts")
    return run_query(study, "FROM alerts")


def _with_current_status(study: StudyFolder, flags: pl.DataFrame) -> pl.DataFrame:
    """Return the flags with their status under the decisions that `reviews.jsonl` holds now."""
    return with_status(flags, load_history(study, flags), study.settings.of(AlertSettings))


def _mark_as_shown(study: StudyFolder, flags: pl.DataFrame) -> pl.DataFrame:
    """Return the flags with their present status, and remember these versions as shown to the user."""
    queue = _with_current_status(study, flags)
    shown_versions(study).update(queue.select("alert", "version").rows())
    return queue


def _current_ids(study: StudyFolder, flags: pl.DataFrame, names: Sequence[str]) -> dict[str, str]:
    """Map each id, former id or account's name to the id that its flag has now."""
    accounts = flags.filter(kind="account").select(pl.col("users").list.first(), "alert")
    known = dict(accounts.rows()) | {alert: alert for alert in flags["alert"]}
    ids = {}
    for name in names:
        alert = known.get(name) or current_ring_id(study, name, flags.filter(kind="ring"), read(study))
        if alert is None:
            raise InputError(f"There is no flag {name!r}. `delicious review --all` lists today's flags.")
        ids[name] = alert
    return ids
