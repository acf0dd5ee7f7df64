"""This module records a moderator's decisions on flags, and undoes them."""

import getpass
import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import get_args

import polars as pl

from delicious_assets.errors import InputError
from delicious_assets.settings.alerts import AlertSettings
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.reviews.file import appending, load_history, warn_of_broken_lines
from delicious_assets.study.reviews.history import Action, Decision, Flag, History, Review
from delicious_assets.study.reviews.leaving_out import left_out_users, locking_settings, update_scope
from delicious_assets.study.reviews.queue import FlagQueue, mark_as_shown, shown_versions
from delicious_assets.study.reviews.status import with_status
from delicious_assets.study.reviews.versions import changes_since, has_same_evidence

log = logging.getLogger(__name__)


class ReviewConflict(InputError):
    """This error means that nothing was decided, because some flags are not as the moderator took them."""

    def __init__(self, flags: pl.DataFrame, changes: Mapping[str, Sequence[str]]) -> None:
        """Keep the changed flags, and build a message that says what changed in each."""
        self.flags = flags.filter(pl.col("alert").is_in(list(changes)))
        """The flags that changed, as they now stand."""
        self.changes = changes
        """Sentences that say what changed, by the flag's present id."""
        details = " ".join(f"{alert}: {' '.join(sentences)}" for alert, sentences in changes.items())
        super().__init__(f"Nothing was decided. {details} Read the flag again before you decide.")


def decide(
    study: StudyFolder, alerts: str | Sequence[str], decision: Decision, note: str = ""
) -> pl.DataFrame:
    """Mark flags as "cleared", "confirmed" or "left_out", and return them as they now stand.

    "left_out" confirms the flags and adds their members to `scope.exclude_users`. If a flag has changed since
    `review_queue` returned it for this study object, this raises `ReviewConflict` and decides on none.
    """
    if decision not in get_args(Decision):
        raise InputError(f"A flag is cleared, confirmed or left_out, not {decision!r}.")
    return _act(study, alerts, decision, note)


def undo(study: StudyFolder, alerts: str | Sequence[str], note: str = "") -> pl.DataFrame:
    """Undo each flag's decision, so that the one before it holds, and return the flags as they now stand."""
    return _act(study, alerts, "undone", note)


def record_decision(
    study: StudyFolder,
    flags: pl.DataFrame,
    action: Action,
    note: str,
    *,
    shown: Mapping[str, str],
    by: str = "",
) -> pl.DataFrame:
    """Record one decision or undo for some rows of the queue, and return them as they stood just before.

    shown: the version that the person saw, by the flag's id. If one is outdated, raise `ReviewConflict`.
    by: who decided, if it was not the system's user.
    """
    # Text from a terminal may hold bytes that are not valid Unicode.
    note, by = (text.encode(errors="replace").decode() for text in (note, by or _system_user()))
    members = {user for users in flags["users"].to_list() for user in users}
    earlier = load_history(study, flags).reviews
    may_change_scope = action == "left_out" or any(
        review.event == "left_out" and members & review.users.keys() for review in earlier
    )
    # Any wait for a run comes first, so that it holds up no other moderator and can be interrupted safely.
    with locking_settings(study) if may_change_scope else nullcontext():
        # The check is made under the lock, so that of two decisions at one moment the second sees the first.
        with appending(study) as added:
            history = load_history(study, flags)
            before = with_status(flags, history, study.settings.of(AlertSettings))
            added += _new_reviews(before, history, action, note, by=by, shown=shown)
        after = History([*history.reviews, *added], history.excluded)
        affected = left_out_users(history) ^ left_out_users(after)
        if affected := affected | (members if action == "left_out" else set()):
            update_scope(study, after, affected)
    return before


def _new_reviews(
    flags: pl.DataFrame, history: History, action: Action, note: str, *, by: str, shown: Mapping[str, str]
) -> list[Review]:
    """Return the lines that record an action on the flags, or raise `ReviewConflict` if any refuses it."""

    def is_repeat(flag: Flag) -> bool:
        """Tell whether this person has just done the same to the flag, as a double click would."""
        last = [review for review, _ in history.events(flag) if review.is_decision][-1:]
        is_same = [(review.event, review.note, review.by) for review in last] == [(action, note, by)]
        return is_same and has_same_evidence(shown[flag["alert"]], flag["version"])

    reviews, undone, refusals = [], {}, {}
    for flag in flags.iter_rows(named=True):
        alert, decision = flag["alert"], history.find_decision(flag)
        if changed := changes_since(shown.get(alert, flag["version"]), flag):
            if not is_repeat(flag):
                refusals[alert] = changed
        elif action == "undone" and decision:
            # The parts of a ring that has split share one decision.
            undone[id(decision)] = decision.undone_now(note, by)
        elif action == "undone":
            refusals[alert] = ["It has no decision to undo."]
        elif flag["status"] == "gone":
            refusals[alert] = ["It is no longer flagged."]
        else:
            stays_out = action == "confirmed" and flag["status"] == "left_out"
            reviews.append(Review.now("left_out" if stays_out else action, flag, note, by))
    if refusals:
        raise ReviewConflict(flags, refusals)
    return [*reviews, *undone.values()]


def _act(study: StudyFolder, alerts: str | Sequence[str], action: Action, note: str) -> pl.DataFrame:
    """Record a decision or an undo for the flags that the user named, and return them as they now stand."""
    names = [alerts] if isinstance(alerts, str) else list(alerts)
    if not names:
        raise InputError("Name a flag to decide on. `delicious review` lists them.")
    queue = FlagQueue.of(study)
    warn_of_broken_lines(study)
    flags = pl.concat(_one_flag(queue, name) for name in names).unique("alert", maintain_order=True)
    for flag in record_decision(study, flags, action, note, shown=shown_versions(study)).to_dicts():
        # The person may never have been shown this decision, or may share a login with whoever made it.
        if flag["decision"]:
            decision = "left out" if flag["status"] == "left_out" else flag["decision"]
            earlier = f"{decision} on {flag['decided_at']:%Y-%m-%d}"
            earlier += f" by {flag['decided_by']!r}" if flag["decided_by"] else ""
            earlier += f" with the note {flag['note']!r}" if flag["note"] else ""
            outcome = "That is now undone" if action == "undone" else "Your decision overrules that"
            log.warning("%s had been %s. %s.", flag["alert"], earlier, outcome)
    history = load_history(study, flags)
    return mark_as_shown(study, with_status(flags, history, study.settings.of(AlertSettings)))


def _one_flag(queue: FlagQueue, name: str) -> pl.DataFrame:
    """Return the one flag that an id or a member's name means. An account's own flag comes before rings."""
    found = queue.select([name])
    if len(own := found.filter(kind="account")):
        return own
    if len(found) > 1:
        raise InputError(f"{name!r} is in several rings: {', '.join(found['alert'])}. Name one by its id.")
    alert, users = found.select("alert", "users").row(0)
    if name not in (alert, *users):
        change = f"It was {name}, but its members have changed. Decide on it by its new id."
        raise ReviewConflict(found, {alert: [change]})
    return found


def _system_user() -> str:
    """Return the login name of the user who runs this process, or their number if they have no name."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"user {os.getuid()}"
