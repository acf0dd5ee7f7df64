"""Applies changes to a settings document, from `--set section.key=value` or from Python values."""

import logging
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import tomlkit
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from delicious_assets.errors import InputError
from delicious_assets.settings.addresses import has_password
from delicious_assets.settings.model import full_model, validate

log = logging.getLogger(__name__)

_TOML_STARTS = ("[", "{", '"', "'")


def apply_assignments(document: tomlkit.TOMLDocument, assignments: Sequence[str]) -> None:
    """Apply `section.key=value` assignments to the document in place, and validate the result.

    A value is read as TOML if its setting accepts that, else as text, else as a list of texts. `key+=value`
    adds to a list. A warning names the items that a list loses.
    """
    snapshots = []
    for assignment in assignments:
        name, is_assigned, text = assignment.partition("=")
        if not is_assigned:
            raise InputError(f"--set {assignment}: write it as section.key=value.")
        path = tuple(name.removesuffix("+").strip().split("."))
        snapshots.append(_effective_values(document))
        table, key = _parent_table(document, path), path[-1]
        candidates = (
            _candidate_extended_lists(snapshots[-1], ".".join(path), text)
            if name.endswith("+")
            else _candidate_values(text)
        )
        for candidate in candidates:
            table[key] = candidate
            if not _is_invalid_at(document, path):
                break
        else:
            table[key] = candidates[0]
    # Validation comes last, because some settings are valid only together.
    if assignments:
        validate(document.unwrap(), "--set")
        _warn_of_lost_items(snapshots, _effective_values(document))


def assign_values(document: tomlkit.TOMLDocument, values: Mapping[str, Any]) -> None:
    """Write Python values into the document, by dotted name or section by section, and validate it.

    None unsets a key.
    """
    before = _effective_values(document)
    for name, value in values.items():
        is_section = "." not in name and isinstance(value, Mapping)
        for dotted, item in (
            {f"{name}.{key}": v for key, v in value.items()} if is_section else {name: value}
        ).items():
            path = tuple(dotted.split("."))
            if item is None:
                _parent_table(document, path).pop(path[-1], None)
            else:
                _parent_table(document, path)[path[-1]] = to_jsonable_python(item, exclude_none=True)
    validate(document.unwrap(), "settings")
    _warn_of_lost_items([before], _effective_values(document))


def _parent_table(document: tomlkit.TOMLDocument, path: tuple[str, ...]) -> Any:
    """Return the TOML table that holds the last key of `path`, and create any missing sections."""
    table: Any = document
    for section in path[:-1]:
        table = table.setdefault(section, {})
        if not isinstance(table, dict):
            raise InputError(f"{'.'.join(path)}: {section} is not a section. Edit study.toml instead.")
    return table


def _candidate_values(text: str) -> list[object]:
    """List the ways to read `text`, best first: as TOML if it parses, as text, and split at commas."""
    candidates: list[object] = [text, [item.strip() for item in text.split(",")]]
    with suppress(tomllib.TOMLDecodeError):
        candidates.insert(0, tomllib.loads(f"value = {text}")["value"])
    return candidates


def _candidate_extended_lists(values: Mapping[str, Any], name: str, text: str) -> list[object]:
    """Return the lists that `name+=text` may produce, best first: the present items and then the new ones."""
    present = values.get(name)
    if not isinstance(present, list | None):
        raise InputError(f"--set {name}+={text}: {name} is not a list. Write {name}={text} to replace it.")
    # Numbers are tried as text first, so that a name such as 1e5 keeps its spelling.
    texts = [item.strip() for item in text.split(",") if item.strip()]
    as_toml = text if text.lstrip().startswith("[") else f"[{text}]"
    parsed = [items for items in _candidate_values(as_toml)[:-2] if isinstance(items, list)]
    is_text = all(isinstance(item, str) for item in present or []) and not text.lstrip().startswith(
        _TOML_STARTS
    )
    present = present or []
    return [
        present + [item for index, item in enumerate(items) if item not in present + items[:index]]
        for items in ([texts, *parsed] if is_text else [*parsed, texts])
    ]


def _effective_values(document: tomlkit.TOMLDocument) -> dict[str, Any]:
    """Return each setting's value or default by its dotted name. The document need not be valid yet."""
    return dict(_flatten(full_model()().model_dump(mode="json"))) | dict(_flatten(document.unwrap()))


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the dotted name and the value of every leaf of a nested mapping."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _warn_of_lost_items(earlier: Sequence[Mapping[str, Any]], now: Mapping[str, Any]) -> None:
    """Log a warning for each list setting that lacks items which it had in an `earlier` snapshot."""
    for name, items in now.items():
        if not isinstance(items, list):
            continue
        held = [
            str(item) for values in earlier if isinstance(values.get(name), list) for item in values[name]
        ]
        kept = {"", *map(str, items)}
        if lost := [item for item in dict.fromkeys(held) if item not in kept and not has_password(item)]:
            message = "%s was replaced, and no longer holds %s. To add to a list, write --set %s+=VALUE."
            log.warning(message, name, ", ".join(lost), name, extra={"is_notice": True})


def _is_invalid_at(document: tomlkit.TOMLDocument, path: tuple[str, ...]) -> bool:
    """Tell whether validating the document reports an error at or under `path`."""
    try:
        full_model().model_validate(document.unwrap())
    except ValidationError as invalid:
        return any(error["loc"][: len(path)] == path for error in invalid.errors())
    return False
