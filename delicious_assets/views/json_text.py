"""Writes rows as JSON, in the same way for the command line and the explorer."""

import json
from datetime import date
from decimal import Decimal

import polars as pl


def to_json(value: object) -> str:
    """Return a value as JSON on one line. A frame becomes a list of objects, and a time ISO 8601.

    NaN and infinity become null, since JSON has neither.
    """
    try:
        return json.dumps(value, default=_plain, ensure_ascii=False, allow_nan=False)
    except ValueError:
        lenient = json.dumps(value, default=_plain)
        return to_json(json.loads(lenient, parse_constant=lambda _: None))


def _plain(value: object) -> object:
    """Convert a value that `json` cannot write to one that it can."""
    if isinstance(value, pl.DataFrame):
        return value.to_dicts()
    if isinstance(value, Decimal):
        # DuckDB's sums of integers arrive as decimals.
        return int(value) if value == int(value) else float(value)
    return value.isoformat() if isinstance(value, date) else str(value)
