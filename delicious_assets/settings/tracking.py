"""Records which settings an asset reads, so that no list of them has to be kept by hand."""

import hashlib
import json
from functools import cache
from typing import Any, TypeVar, cast

from delicious_assets.settings import Section
from delicious_assets.settings.model import Settings, full_model

S = TypeVar("S", bound=Section)


def track_reads(section: S, name: str, read: set[str]) -> S:
    """Return a proxy for the section `name` that adds the dotted name of each setting it reads to `read`."""
    return cast(S, _ReadTracker(section, name, read))


def flat_values(settings: Settings) -> dict[str, Any]:
    """Return every setting as JSON data, by its dotted name. A secret one is replaced by its hash."""
    flat: dict[str, Any] = {}
    for name, value in settings.model_dump(mode="json").items():
        flat |= {f"{name}.{key}": v for key, v in value.items()} if isinstance(value, dict) else {name: value}
    return flat | {key: hide_secret(flat[key]) for key in secret_settings()}


@cache
def secret_settings() -> set[str]:
    """Return the dotted names of the settings that may hold a key. Their fields say `repr=False`."""
    return {
        f"{name}.{key}"
        for name, section in full_model()()
        if isinstance(section, Section)
        for key, field in type(section).model_fields.items()
        if not field.repr
    }


def hide_secret(value: object) -> str:
    """Return a hash that changes whenever the value does, for use in its place."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class _ReadTracker:
    """Stands in for a settings section, and records which of its fields are read."""

    def __init__(self, section: Section, name: str, read: set[str]) -> None:
        self._section, self._name, self._read = section, name, read

    def __getattr__(self, key: str) -> Any:
        """Return the section's attribute, and record it as read. A method counts as reading every field."""
        fields = type(self._section).model_fields
        self._read.update(f"{self._name}.{field}" for field in ([key] if key in fields else fields))
        return getattr(self._section, key)
