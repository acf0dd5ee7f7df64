"""`--set section.key=value`."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import tomlkit
from pydantic import ValidationError

from delicious_assets.errors import InputError
from delicious_assets.settings import Settings, validate


def assign(document: tomlkit.TOMLDocument, assignments: Sequence[str]) -> None:
    """Apply each assignment. A value is TOML if its setting takes that, else text, else a list of texts."""
    for assignment in assignments:
        name, is_assigned, text = assignment.partition("=")
        if not is_assigned:
            raise InputError(f"--set {assignment}: write it as section.key=value.")
        *sections, key = path = tuple(name.strip().split("."))
        table: Any = document
        for section in sections:
            table = table.setdefault(section, {})
            if not isinstance(table, dict):
                raise InputError(f"--set {assignment}: {section} is not a section. Edit study.toml instead.")
        meanings = _meanings(text)
        for meaning in meanings:
            table[key] = meaning
            if not _is_refused(document, path):
                break
        else:
            table[key] = meanings[0]
    # Only now, since some settings are valid only together.
    if assignments:
        validate(document.unwrap(), "--set")


def _meanings(text: str) -> list[object]:
    meanings: list[object] = [text, [item.strip() for item in text.split(",")]]
    with suppress(tomllib.TOMLDecodeError):
        meanings.insert(0, tomllib.loads(f"value = {text}")["value"])
    return meanings


def _is_refused(document: tomlkit.TOMLDocument, path: tuple[str, ...]) -> bool:
    try:
        Settings.model_validate(document.unwrap())
    except ValidationError as invalid:
        return any(error["loc"][: len(path)] == path for error in invalid.errors())
    return False
