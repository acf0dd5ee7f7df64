"""A flag's version, which lets a decision be refused if the flag changed after it was shown.

This is optimistic concurrency control, as with an HTTP ETag.
"""

import hashlib
import json
import re

from delicious_assets.study.reviews.history import Flag, Review

_VERSION = re.compile(r"(?P<evidence>(?P<members>[0-9]{1,12})-(?P<posts>[0-9]{1,12})-\w+)\.(?P<decision>\w+)")


def flag_version(flag: Flag, decision: Review | None) -> str:
    """Return a text that changes with the flag's evidence and with its decision, but not with its number."""
    last_active = flag["last_active_at"] and flag["last_active_at"].timestamp()
    evidence = _digest(flag["users"], flag["posts"], flag["signs"], last_active)
    decided = _digest(decision.at.timestamp(), decision.event, decision.note) if decision else "none"
    return f"{len(flag['users'])}-{sum(flag['posts'])}-{evidence}.{decided}"


def has_same_evidence(version: str, other: str) -> bool:
    return version.partition(".")[0] == other.partition(".")[0]


def changes_since(shown: str, flag: Flag) -> list[str]:
    """Say in sentences how a flag differs from the version that was shown. If it does not, say nothing."""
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
            changes.append(f"It has been {flag['decision']} since it was shown to you.")
        else:
            changes.append("The decision that was shown to you no longer applies.")
    return changes


def _digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:12]
