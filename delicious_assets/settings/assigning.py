"""Changes to settings: `--set section.key=value`, and values from Python."""

import logging
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import tomlkit
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from delicious_assets.errors import InputError
from delicious_assets.settings.model import full_model, validate

log = logging.getLogger(__name__)

_TOML_STARTS = ("[", "{", '"', "'")


def assign(document: tomlkit.TOMLDocument, assignments: Sequence[str]) -> None:
    """Apply each assignment. A value is TOML if its setting takes that, else text, else a list of texts.

    `key+=value` adds to a list. A warning names the items that a list loses.
    """
    earlier = []
    for assignment in assignments:
        name, is_assigned, text = assignment.partition("=")
        if not is_assigned:
            raise InputError(f"--set {assignment}: write it as section.key=value.")
        path = tuple(name.removesuffix("+").strip().split("."))
        earlier.append(_values(document))
        table, key = _table_of(document, path), path[-1]
        meanings = _extended(earlier[-1], ".".join(path), text) if name.endswith("+") else _meanings(text)
        for meaning in meanings:
            table[key] = meaning
            if not _is_refused(document, path):
                break
        else:
            table[key] = meanings[0]
    # Only now, since some settings are valid only together.
    if assignments:
        validate(document.unwrap(), "--set")
        _warn_of_lost_items(earlier, _values(document))


def assign_values(document: tomlkit.TOMLDocument, values: Mapping[str, Any]) -> None:
    """Apply Python values, given by dotted name or section by section. None unsets a key."""
    before = _values(document)
    for name, value in values.items():
        is_section = "." not in name and isinstance(value, Mapping)
        for dotted, item in (
            {f"{name}.{key}": v for key, v in value.items()} if is_section else {name: value}
        ).items():
            path = tuple(dotted.split("."))
            if item is None:
                _table_of(document, path).pop(path[-1], None)
            else:
                _table_of(document, path)[path[-1]] = to_jsonable_python(item, exclude_none=True)
    validate(document.unwrap(), "settings")
    _warn_of_lost_items([before], _values(document))


def _table_of(document: tomlkit.TOMLDocument, path: tuple[str, ...]) -> Any:
    table: Any = document
    for section in path[:-1]:
        table = table.setdefault(section, {})
        if not isinstance(table, dict):
            raise InputError(f"{'.'.join(path)}: {section} is not a section. Edit study.toml instead.")
    return table


def _meanings(text: str) -> list[object]:
    meanings: list[object] = [text, [item.strip() for item in text.split(",")]]
    with suppress(tomllib.TOMLDecodeError):
        meanings.insert(0, tomllib.loads(f"value = {text}")["value"])
    return meanings


def _extended(values: Mapping[str, Any], name: str, text: str) -> list[object]:
    """List what `name+=text` may mean: the present items, and then the new ones."""
    present = values.get(name)
    if not isinstance(present, list | None):
        raise InputError(f"--set {name}+={text}: {name} is not a list. Write {name}={text} to replace it.")
    # Numbers are tried as text first, so that a name such as 1e5 keeps its spelling.
    texts = [item.strip() for item in text.split(",") if item.strip()]
    as_toml = text if text.lstrip().startswith("[") else f"[{text}]"
    parsed = [items for items in _meanings(as_toml)[:-2] if isinstance(items, list)]
    is_text = all(isinstance(item, str) for item in present or []) and not text.lstrip().startswith(
        _TOML_STARTS
    )
    present = present or []
    return [
        present + [item for place, item in enumerate(items) if item not in present + items[:place]]
        for items in ([texts, *parsed] if is_text else [*parsed, texts])
    ]


def _values(document: tomlkit.TOMLDocument) -> dict[str, Any]:
    """Give each setting's value or default by its dotted name. The document need not be valid yet."""
    return dict(_flattened(full_model()().model_dump(mode="json"))) | dict(_flattened(document.unwrap()))


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _warn_of_lost_items(earlier: Sequence[Mapping[str, Any]], now: Mapping[str, Any]) -> None:
    for name, items in now.items():
        if not isinstance(items, list):
            continue
        held = [
            str(item) for values in earlier if isinstance(values.get(name), list) for item in values[name]
        ]
        kept = {"", *map(str, items)}
        if lost := [item for item in dict.fromkeys(held) if item not in kept]:
            message = "%s was replaced, and no longer holds %s. To add to a list, write --set %s+=VALUE."
            log.warning(message, name, ", ".join(lost), name, extra={"is_notice": True})


def _is_refused(document: tomlkit.TOMLDocument, path: tuple[str, ...]) -> bool:
    try:
        full_model().model_validate(document.unwrap())
    except ValidationError as invalid:
        return any(error["loc"][: len(path)] == path for error in invalid.errors())
    return False
