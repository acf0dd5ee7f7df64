"""Prepares a table's note for readers of the report and the explorer."""

import re
from functools import cache

from delicious_assets.settings.model import full_model, setting_names


@cache
def setting_pattern() -> str:
    """Return a regular expression that matches any setting's dotted key, such as `posts.pseudonymize`."""
    keys = sorted((name for name in setting_names(full_model()) if "." in name), reverse=True)
    return rf"\b(?:{'|'.join(map(re.escape, keys))})\b"


def strip_setting_keys(note: str) -> str:
    """Remove the setting keys that a note gives in parentheses. A key within a sentence stays."""
    return re.sub(rf" \({setting_pattern()}\)", "", note)
