"""This module versions flags, so that a decision can be refused if its flag changed after being shown.

This is optimistic concurrency control, as with an HTTP ETag.
"""

import hashlib
import json
import re

from delicious_assets.study.reviews.history import Flag, Review

_VERSION = re.compile(r"(?P<evidence>(?P<members>[0-9]{1,12})-(?P<posts>[0-9]{1,12})-\w+)\.(?P<decision>\w+)")


def flag_version(flag: Flag, decision: Review | None) -> str:
    """Return a version string that changes with the flag's evidence or decision, but not its ring number."""
    last_active = flag["last_active_at"] and flag["last_active_at"].timestamp()
    evidence = _digest(flag["users"], flag["posts"], flag["signs"], last_active)
    decided = (
        _digest(decision.at.timestamp(), decision.event, decision.note, decision.by) if decision else "none"
    )
    return f"{len(flag['users'])}-{sum(flag['posts'])}-{evidence}.{decided}"


def has_same_evidence(version: str, other: str) -> bool:
    """Tell whether two versions of a flag have the same evidence, whatever their decisions."""
    return version.partition(".")[0] == other.partition(".")[0]


def changes_since(shown: str, flag: Flag) -> list[str]:
    """Return sentences on how a flag differs from the version `shown`, or an empty list if it does not."""
    then, now = _VERSION.fullmatch(shown), _VERSION.fullmatch(flag["version"])
    if not (then and now):
        return ["It may have changed since it was shown to you."]
    changes = []
    if then["evidence"] != now["evidence"]:
        counts = [
            f"{noun} went from {int(then[noun]):,} to {int(now[noun]):,}"
            for noun in ("members", "posts")
            if then[noun] != now[noun]
        ]
        detail = f": its {', and its '.join(counts)}" if counts else ""
        changes.append(f"Its evidence has changed since it was shown to you{detail}.")
    if then["decision"] != now["decision"]:
        if flag["decision"]:
            who = f", by {flag['decided_by']}" if flag["decided_by"] else ""
            changes.append(f"It has been {flag['decision']} since it was shown to you{who}.")
        else:
            changes.append("The decision that was shown to you no longer applies.")
    return changes


def _digest(*facts: object) -> str:
    """Return a short SHA-256 hash of values that can be written as JSON."""
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:12]
