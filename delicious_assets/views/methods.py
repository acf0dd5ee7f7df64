"""Turns an analysis's sentences about its method into a function of the settings that its step read."""

import re
from collections.abc import Callable, Mapping
from typing import Any

_SETTING = re.compile(r"\{([\w.]+)(%?)\}")


def method_text(*sentences: str) -> Callable[[Mapping[str, Any]], str]:
    """Return a function that joins the sentences, with each `{section.key}` replaced by its recorded value.

    `{section.key%}` gives a percentage. A sentence is left out if its step did not read one of its settings,
    because that part of the method did not run.
    """

    def describe(used: Mapping[str, Any]) -> str:
        """Fill in the sentences from one manifest's settings."""
        return " ".join(
            _SETTING.sub(lambda found: _format_value(used[found[1]], is_share=bool(found[2])), sentence)
            for sentence in sentences
            if all(used.get(key) is not None for key, _ in _SETTING.findall(sentence))
        )

    return describe


def _format_value(value: Any, *, is_share: bool) -> str:
    """Write a setting's value as it would stand in a sentence."""
    if is_share:
        return f"{100 * value:g}%"
    return (
        f"{value:,}" if isinstance(value, int) else f"{value:g}" if isinstance(value, float) else str(value)
    )
