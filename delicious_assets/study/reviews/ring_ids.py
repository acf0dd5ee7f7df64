"""This module finds a ring by an id that it had before its members changed.

An id is a hash of the members, so the members behind each id have to be stored. Runs store them in the
study's `.ring_ids.json`, with the id that took each one's place. `reviews.jsonl` also has the members of the
rings that were decided or delivered.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

import polars as pl
from pydantic import BaseModel, ValidationError

from delicious_assets.compute.engine import Rows, sql
from delicious_assets.store.files import write_text
from delicious_assets.study.folder import StudyFolder, pseudonym_marker
from delicious_assets.study.reviews.flags import reviewed_flags
from delicious_assets.study.reviews.history import History, is_same_group


class KnownRing(BaseModel):
    """A ring that has had an id: its hashed members, and the id of the ring that it turned into, if any."""

    members: list[str]
    successor: str | None = None


class KnownRings(BaseModel):
    """This is the content of `.ring_ids.json`: the rings by id, and the key of the last run's pseudonyms."""

    rings: dict[str, KnownRing] = {}
    key_fingerprint: str | None = None


class RingMatcher:
    """This finds the ring among some rings (alert, users) that a set of members has become."""

    def __init__(self, rings: pl.DataFrame) -> None:
        """Index the rings by their hashed members."""
        self.members = {alert: _hash_names(users) for alert, users in rings.select("alert", "users").rows()}
        self._rings_of: dict[str, list[str]] = defaultdict(list)
        for alert, members in self.members.items():
            for member in members:
                self._rings_of[member].append(alert)

    def match(self, former: Collection[str]) -> str | None:
        """Return the id of the ring that shares most of these hashed members, if it shares enough."""
        shared = Counter(alert for member in former for alert in self._rings_of.get(member, ()))
        same = [a for a in sorted(shared) if is_same_group(shared[a], len(former), len(self.members[a]))]
        return max(same, key=shared.__getitem__, default=None)


def remember_rings(study: StudyFolder, flags: Rows) -> None:
    """Store the members of each ring among `flags`, and which of them each former ring has turned into."""
    rings = RingMatcher(sql("SELECT alert, users FROM t WHERE kind = 'ring' ORDER BY alert", t=flags).pl())
    known = _read(study)
    for ring in known.rings.values():
        ring.successor = ring.successor or rings.match(ring.members)
    for alert, members in rings.members.items():
        known.rings[alert] = KnownRing(members=sorted(members))
    marker = pseudonym_marker(study.store.folder)
    known.key_fingerprint = marker.read_text() if marker.exists() else None
    _write(study, known)


def current_ring_id(study: StudyFolder, former_id: str, rings: pl.DataFrame, history: History) -> str | None:
    """Return the id of the row of `rings` (alert, users) that once had `former_id`, or None if none did.

    A ring that has replaced its members over several runs is found by following its successors.
    """
    known, matcher = _read(study).rings, RingMatcher(rings)
    if former_id not in known:
        reviewed = reviewed_flags(history.reviews).filter(kind="ring", alert=former_id)["users"]
        return matcher.match(_hash_names(reviewed[0])) if len(reviewed) else None
    ring = known.pop(former_id, None)
    while ring and not matcher.match(ring.members):
        ring = known.pop(ring.successor or "", None)
    return matcher.match(ring.members) if ring else None


def forget_members(study: StudyFolder, names: Iterable[str]) -> None:
    """Remove an erased person from the stored members. The rings' ids keep working."""
    known, hashes = _read(study), _hash_names(names)
    for ring in known.rings.values():
        ring.members = [member for member in ring.members if member not in hashes]
    _write(study, known)


def _read(study: StudyFolder) -> KnownRings:
    """Return the stored rings, or none if the file is missing or damaged."""
    try:
        return KnownRings.model_validate_json(study.ring_ids.read_bytes())
    except (FileNotFoundError, ValidationError):
        return KnownRings()


def _write(study: StudyFolder, known: KnownRings) -> None:
    """Store the rings, unless there has never been one."""
    if known.rings:
        write_text(study.ring_ids, known.model_dump_json(exclude_defaults=True))


def _hash_names(users: Iterable[str]) -> set[str]:
    """Hash the names, so that the file does not list accounts that have left the study."""
    return {hashlib.sha256(user.encode()).hexdigest()[:16] for user in users}
