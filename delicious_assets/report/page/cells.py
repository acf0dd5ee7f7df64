"""A listing's values as the cells of an HTML table."""

import re
from dataclasses import dataclass

import polars as pl

from delicious_assets.views.words import shortened

_WEB_ADDRESS = re.compile(r"https?://[^\s\x00-\x1f]{1,2000}", re.IGNORECASE | re.ASCII)
_ITEMS_SHOWN, _ITEMS_FOLDED = 12, 500
_TEXT_LENGTH = 600


@dataclass(frozen=True)
class Cell:
    text: str = "–"
    number: float | None = None
    """What a column of numbers is sorted by."""
    url: str | None = None
    items: tuple[str, ...] = ()
    folded: tuple[str, ...] = ()
    """The items after the first few."""
    cut: int = 0
    """How many more there are after those."""
    is_title: bool = False


def cells(rows: pl.DataFrame) -> list[tuple[Cell, ...]]:
    """Row by row. A column's numbers share their decimals, so that they line up."""
    columns = []
    for column in rows:
        decimals = _decimals(column.drop_nulls().to_list()) if column.dtype.is_float() else 0
        columns.append([_cell(value, decimals) for value in column.to_list()])
    return list(zip(*columns, strict=True))


def _decimals(numbers: list[float]) -> int:
    """Three, or as few as a listing has rounded them to."""
    return next((places for places in (1, 2) if all(round(n, places) == n for n in numbers)), 3)


def _cell(value: object, decimals: int) -> Cell:
    match value:
        case bool():
            return Cell("yes" if value else "no")
        case int():
            return Cell(f"{value:,}", value)
        case float():
            text = f"{value:.1e}" if 0 < abs(value) < 0.001 else f"{value:z,.{decimals}f}"
            return Cell(text.replace("-", "−"), float(f"{value:.6g}"))
        case {"text": str(text), "url": str(url)}:
            return Cell(shortened(text, 120), url=url if _WEB_ADDRESS.fullmatch(url) else None, is_title=True)
        case list() if value:
            items = tuple(shortened(item, 60) for item in value[: _ITEMS_SHOWN + _ITEMS_FOLDED])
            return Cell(items=items[:_ITEMS_SHOWN], folded=items[_ITEMS_SHOWN:], cut=len(value) - len(items))
        case str():
            return Cell(shortened(value, _TEXT_LENGTH))
        case _:
            return Cell()
