"""Catch settings that name a column which no source has, since automatic detection would hide the mistake."""

from collections.abc import Iterable
from difflib import get_close_matches

from delicious_assets.errors import InputError
from delicious_assets.settings.reading import ColumnSettings
from delicious_assets.sources.records import Parsed
from delicious_assets.sources.tables.names import position_of
from delicious_assets.sources.tables.roles import named_columns


def refuse_unknown_columns(sources: Iterable[tuple[ColumnSettings, Parsed]]) -> None:
    """Raise InputError if a `columns` setting names a column that none of its sources has.

    One source with the column is enough: the others may be follows, or laid out differently.
    """
    available: dict[tuple[str, str], list[str]] = {}
    for settings, parsed in sources:
        for setting in named_columns(settings).items():
            available.setdefault(setting, []).extend(parsed.columns)
    for (role, name), columns in available.items():
        if position_of(name, columns) is None:
            close = get_close_matches(name, columns, n=1)
            hint = f"Did you mean {close[0]}?" if close else "Correct the setting, or remove it."
            if name.isdigit():
                hint = "Numbers are for tables with no header: give the column's name."
            raise InputError(f"columns.{role} is {name}, but none of its sources has such a column. {hint}")
