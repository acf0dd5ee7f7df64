"""A table's note as a report's reader needs it."""

import re
from functools import cache

from delicious_assets.settings.model import full_model, setting_names


@cache
def setting_pattern() -> str:
    """Matches the key of any setting within a section."""
    keys = sorted((name for name in setting_names(full_model()) if "." in name), reverse=True)
    return rf"\b(?:{'|'.join(map(re.escape, keys))})\b"


def for_readers(note: str) -> str:
    """Without the keys that only say where a number was set. One that a note asks to change stays."""
    return re.sub(rf" \({setting_pattern()}\)", "", note)
