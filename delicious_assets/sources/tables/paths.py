"""Flatten nested records into columns that are named by dotted paths, such as `author.id`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from delicious_assets.settings.reading import ColumnSettings
from delicious_assets.sources.tables.roles import (
    may_hold_audience,
    named_columns,
    role_in_original,
    suggested_roles,
)

_MAX_DEPTH = 8
_MAX_KNOWN, _MAX_UNKNOWN = 300, 100
# Only these lists are entered, by their first item. Any other list is one cell.
_LISTS_OF_ONE = ("edges",)


def nested_paths(records: Iterable[Any], settings: ColumnSettings) -> list[str]:
    """Return the paths of the nested fields that may have a role, and then of some others, to offer.

    A tweet has hundreds of fields, and a record that is keyed by ids has no bound on them.
    """
    paths = list(dict.fromkeys(path for record in records for path in _walk(record, "") if "." in path))
    known = [p for p in paths if suggested_roles(p) or role_in_original(p) or may_hold_audience(p)]
    others = [path for path in paths if path.count(".") <= 2]
    return list(
        dict.fromkeys([*known[:_MAX_KNOWN], *others[:_MAX_UNKNOWN], *named_columns(settings).values()])
    )


def with_paths(keys: Sequence[str], paths: Iterable[str]) -> list[str]:
    """Return a table's keys, followed by those of the paths that lie under one of them."""
    roots = set(keys)
    return list(dict.fromkeys([*keys, *(path for path in paths if path.partition(".")[0] in roots)]))


def _walk(node: Any, prefix: str) -> Iterator[str]:
    """Yield the path of each field of a record, and of the records within it."""
    if not isinstance(node, dict) or prefix.count(".") >= _MAX_DEPTH:
        return
    for key, value in node.items():
        if key and key.isprintable() and "." not in key and not key.startswith("$") and not key.isdigit():
            yield prefix + key
            if key in _LISTS_OF_ONE and isinstance(value, list) and value:
                yield from _walk(value[0], f"{prefix}{key}.0.")
            else:
                yield from _walk(value, f"{prefix}{key}.")
