"""This module finds a ring by an id that it had before its members changed.

An id is a hash of the members, so the members behind each id have to be stored. Runs store them in the cache,
and `reviews.jsonl` has those of the rings that were decided or delivered.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from delicious_assets.compute.engine import Rows, sql
from delicious_assets.store.files import read_json, write_text
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.reviews.flags import flag_id_sql
from delicious_assets.study.reviews.history import Review, is_same_group


def flags_cache_folder(study: StudyFolder) -> Path:
    """Return the folder of former ids, which erasing a person or starting pseudonyms deletes."""
    return study.cache / "flags"


def remember_rings(study: StudyFolder, flags: Rows) -> None:
    """Store in the cache the hashed members of each ring among `flags`, under the ring's id."""
    file = flags_cache_folder(study) / "rings.json"
    rings = sql("SELECT alert, users FROM t WHERE kind = 'ring' ORDER BY alert", t=flags).pl()
    if len(rings):
        members = {alert: " ".join(sorted(_hash_names(users))) for alert, users in rings.rows()}
        write_text(file, json.dumps(read_json(file) | members))


def current_ring_id(
    study: StudyFolder, former_id: str, rings: pl.DataFrame, reviews: Sequence[Review]
) -> str | None:
    """Return the present id of the ring that once had `former_id`, or None if no ring matches.

    The match is the row of `rings` (alert, users) that shares most members with the former ring.
    """
    former = set(read_json(flags_cache_folder(study) / "rings.json").get(former_id, "").split())
    former = former or _members_from_reviews(former_id, reviews)
    shared = {
        alert: count
        for alert, users in rings.select("alert", "users").rows()
        if is_same_group(count := len(former & _hash_names(users)), len(former), len(users))
    }
    return max(sorted(shared), key=shared.__getitem__, default=None)


def _members_from_reviews(ring_id: str, reviews: Sequence[Review]) -> set[str]:
    """Return the hashed members that the reviews record for a ring id, or an empty set if they lack it."""
    members = [list(review.users) for review in reviews if review.kind == "ring"]
    lines = pl.DataFrame({"users": members}, {"users": pl.List(pl.String)})
    known = sql(f"SELECT {flag_id_sql('ring')} AS alert, users FROM t", t=lines).pl()
    return _hash_names(dict(known.rows()).get(ring_id, ()))


def _hash_names(users: Iterable[str]) -> set[str]:
    """Hash the names, so that the cache does not list accounts that have left the study."""
    return {hashlib.sha256(user.encode()).hexdigest()[:16] for user in users}
