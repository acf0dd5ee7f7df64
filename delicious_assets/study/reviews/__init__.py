"""A moderator's decisions, which are the user's data: `reviews.jsonl`, beside `study.toml`.

Nothing here takes the study's lock, so a review never waits for a run.
"""

import logging
import re
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import get_args
from weakref import WeakKeyDictionary

import polars as pl
from pydantic import ValidationError

from delicious_assets.compute.keyed_hashes import pseudonym
from delicious_assets.errors import InputError
from delicious_assets.settings.alerts import AlertSettings
from delicious_assets.store.files import replacing
from delicious_assets.store.locks import locked
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.pseudonyms import pseudonym_key
from delicious_assets.study.querying import run_query
from delicious_assets.study.reviews.history import Decision, Flag, History, Review, in_current_names
from delicious_assets.study.reviews.ring_ids import current_ring_id
from delicious_assets.study.reviews.status import with_status
from delicious_assets.study.reviews.versions import changes_since, has_same_evidence

log = logging.getLogger(__name__)

_PSEUDONYM = re.compile("u[0-9a-f]{16}")
_SHOWN: WeakKeyDictionary[StudyFolder, dict[str, str]] = WeakKeyDictionary()


class ReviewConflict(InputError):
    """Nothing was decided, because some flags changed after they were shown."""

    def __init__(self, flags: pl.DataFrame, changes: Mapping[str, Sequence[str]]) -> None:
        self.flags = flags.filter(pl.col("alert").is_in(list(changes)))
        """The flags that changed, as they now stand."""
        self.changes = changes
        """Sentences that say what changed, by the flag's present id."""
        told = " ".join(f"{alert}: {' '.join(sentences)}" for alert, sentences in changes.items())
        super().__init__(f"Nothing was decided. {told} Read the flag again, and then repeat your decision.")


def shown_versions(study: StudyFolder) -> dict[str, str]:
    """Return the version of each flag that was last returned for this study object, by the flag's id."""
    return _SHOWN.setdefault(study, {})


def review_queue(study: StudyFolder, *alerts: str) -> pl.DataFrame:
    """Return the last run's `alerts`, with every decision up to now and its `note`.

    Those that need a review come first. `decide` refuses a flag that has changed since it was returned here.

    alerts: only these flags, each by a present or former id or, for an account, by its name.
    """
    flags = _stored_flags(study)
    if alerts:
        flags = flags.filter(pl.col("alert").is_in(list(_current_ids(study, flags, alerts).values())))
    return _shown(study, flags)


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
        raise ReviewConflict(_with_decisions(study, flags), renamed)
    shown = shown_versions(study)
    for flag in decide_on(study, flags, decision, note, shown=shown).iter_rows(named=True):
        # The person may never have been shown this decision, or may share a login with whoever made it.
        if flag["decision"]:
            earlier = f"{flag['decision']} on {flag['decided_at']:%Y-%m-%d}"
            earlier += f" with the note {flag['note']!r}" if flag["note"] else ""
            log.warning("%s had been %s. Your decision overrules that.", flag["alert"], earlier)
    return _shown(study, flags)


def decide_on(
    study: StudyFolder, flags: pl.DataFrame, decision: Decision, note: str, *, shown: Mapping[str, str]
) -> pl.DataFrame:
    """Record one decision for some rows of `alerts`, and return them as they stood just before.

    shown: the version that the person saw, by the flag's id. If one is outdated, raise `ReviewConflict`.
    """
    # What a terminal hands over need not be valid text.
    note = note.encode(errors="replace").decode()

    def is_repeat(flag: Flag) -> bool:
        """A double click sends one decision twice, and the second must not conflict with the first."""
        is_same = (flag["status"], flag["note"] or "") == (decision, note)
        return is_same and has_same_evidence(shown[flag["alert"]], flag["version"])

    # The check is made under the lock, so that of two decisions at one moment the second sees the first.
    with _appending(study) as added:
        before = _with_decisions(study, flags)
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
    study.store.require("alerts")
    return run_query(study, "FROM alerts")


def _with_decisions(study: StudyFolder, flags: pl.DataFrame) -> pl.DataFrame:
    return with_status(flags, history(study, flags), study.settings.of(AlertSettings))


def _shown(study: StudyFolder, flags: pl.DataFrame) -> pl.DataFrame:
    queue = _with_decisions(study, flags)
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


def history(study: StudyFolder, flags: pl.DataFrame) -> History:
    """The study's reviews, under the names that `flags` has."""
    reviews = read(study)
    names = {user for users in flags["users"].to_list() for user in users}
    reviewed = {user for review in reviews for user in review.users}
    # Only a switch calls for the key, which a moderator need not have.
    if names and reviewed and len({bool(_PSEUDONYM.fullmatch(name)) for name in names | reviewed}) > 1:
        # Opened afresh: settings read before the switch would not know that a key has been lost.
        key = pseudonym_key(StudyFolder(study.folder))
        reviews = in_current_names(reviews, names, partial(pseudonym, key=key))
    return History(reviews)


def read(study: StudyFolder) -> list[Review]:
    """Every line, oldest first. One that cannot be read is an error, since skipping it would lose it."""
    path, reviews = study.reviews, []
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf") if path.exists() else b""
    for number, line in enumerate(content.splitlines(), start=1):
        try:
            reviews += [Review.model_validate_json(line)] if line.strip() else []
        except ValidationError as invalid:
            error = invalid.errors()[0]
            cause = ": ".join([*map(str, error["loc"][:1]), error["msg"].removeprefix("Value error, ")])
            raise InputError(f"{path}, line {number}: {cause}. Mend that line, or delete it.") from None
    return reviews


def append(study: StudyFolder, reviews: Sequence[Review]) -> None:
    """Add lines. The file is replaced whole, so that neither a reader nor a crash meets half of one."""
    with _appending(study) as added:
        added.extend(reviews)


@contextmanager
def _appending(study: StudyFolder) -> Iterator[list[Review]]:
    """Hold the file's lock, and add the reviews that the block puts in the list."""
    if not study.is_writable:
        raise InputError(f"{study.folder}: the study is read-only here, so no review can be added.")
    path = study.reviews.resolve()
    with _rewriting(path) as draft:
        added: list[Review] = []
        yield added
        before = path.read_bytes() if path.exists() else b""
        draft.write_bytes(before + b"\n" * (before[-1:] not in (b"", b"\n")) + _lines(added))


def forget(study: StudyFolder, names: Collection[str]) -> None:
    """Take a person out of every review. Notes about them go, and reviews of nobody else."""
    mention = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, names))})(?!\w)", re.IGNORECASE)

    def without(review: Review) -> Review:
        users = {user: posts for user, posts in review.users.items() if user not in names}
        is_about = users != review.users or mention.search(review.note)
        return review.model_copy(update={"users": users, "note": ""}) if is_about else review

    if study.reviews.exists():
        with _rewriting(study.reviews.resolve()) as draft:
            draft.write_bytes(_lines([one for one in map(without, read(study)) if one.users or not one.kind]))


def _lines(reviews: Sequence[Review]) -> bytes:
    return "".join(f"{review.model_dump_json(exclude_defaults=True)}\n" for review in reviews).encode()


@contextmanager
def _rewriting(path: Path) -> Iterator[Path]:
    with locked(path.with_name(f".{path.name}.lock")), replacing(path) as draft:
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
