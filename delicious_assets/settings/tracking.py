"""Records which settings an asset reads, so that no list of them has to be kept by hand."""

from typing import Any, cast

from pydantic import BaseModel

from delicious_assets.settings import Settings


def tracked(settings: Settings, read: set[str]) -> Settings:
    """A stand-in for `settings` that adds each name read through it to `read`."""
    return cast(Settings, _Tracker(settings, "", read))


def flat_values(settings: Settings) -> dict[str, Any]:
    """Every setting as JSON data, by its dotted name."""
    flat: dict[str, Any] = {}
    for name, value in settings.model_dump(mode="json").items():
        flat |= {f"{name}.{key}": v for key, v in value.items()} if isinstance(value, dict) else {name: value}
    return flat


class _Tracker:
    def __init__(self, section: BaseModel, prefix: str, read: set[str]) -> None:
        self._section, self._prefix, self._read = section, prefix, read

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._section, name)
        fields = type(self._section).model_fields
        if not self._prefix and isinstance(value, BaseModel):
            return _Tracker(value, f"{name}.", self._read)
        if name in fields:
            self._read.add(self._prefix + name)
        elif self._prefix:
            # A method may look at any field.
            self._read.update(self._prefix + field for field in fields)
        else:
            raise AttributeError(f"an asset reads settings section by section, not through {name}")
        return value
