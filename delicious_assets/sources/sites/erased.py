"""Records the people who were erased from a study, so that later crawls leave them out."""

import os
import re
from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

_MENTION = re.compile(r"(?<![\w/])@(\w(?:[\w.@-]*\w)?)", re.ASCII)


class ErasedNames:
    """Holds the set of erased names, as hashes in a hidden file beside the crawls' folders."""

    def __init__(self, crawls: Path) -> None:
        self._file = crawls / ".erased"
        self._hashes = set(self._file.read_text().split()) if self._file.exists() else set()

    def __contains__(self, name: str | None) -> bool:
        """Tell whether a user id or handle has been erased."""
        return bool(self._hashes and name and _hash_name(name) in self._hashes)

    def remove_from(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return a row's fields without a message's mentions of erased people, or its reply to one."""
        if not (self._hashes and fields.get("message")):
            return fields
        mentions, text, reply = fields.get("mentions") or [], fields.get("text"), fields.get("reply")
        # A status's text shows a mentioned account without its domain.
        short_names = {name.partition("@")[0] for name in mentions if name in self}

        def mask(mention: re.Match[str]) -> str:
            """Return a mention as it is written, or a blank one if it names an erased person."""
            name = mention[1].lower()
            return "@…" if name in short_names or ("." in name and name in self) else mention[0]

        return {
            **fields,
            "text": text and _MENTION.sub(mask, text),
            "mentions": [name for name in mentions if name not in self],
            "reply": None if reply and reply.removeprefix("at://").partition("/")[0] in self else reply,
            "replied": None if fields.get("replied") in self else fields.get("replied"),
        }

    def add(self, names: Iterable[str]) -> None:
        """Add names to the set, and flush their hashes to disk."""
        new = set(map(_hash_name, names)) - self._hashes
        self._file.parent.mkdir(exist_ok=True)
        with self._file.open("a") as file:
            file.writelines(f"\n{digest}" for digest in sorted(new))
            file.flush()
            os.fsync(file.fileno())
        self._hashes |= new


def _hash_name(name: str) -> str:
    """Return the SHA-256 digest of a name, in hexadecimal."""
    return sha256(name.encode(errors="replace")).hexdigest()
