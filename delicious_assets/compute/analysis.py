"""Checks the frames and options that an analysis takes, and defines the base class of its result."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import wraps
from html import escape
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

import polars as pl

import delicious_assets
from delicious_assets.compute.engine import Query, Rows, as_polars, is_frame
from delicious_assets.errors import InputError

if TYPE_CHECKING:
    from delicious_assets.settings import Section

T = TypeVar("T")

_ROWS_SHOWN = 5
_KEY_COLUMNS = {"posts": ("user_id", "bookmark"), "follows": ("fan_id", "user_id")}
_COLUMN_TYPES = {
    "tags": (pl.List(pl.String), pl.List(pl.Null)),
    "posted_at": (pl.Datetime("us", "UTC"),),
    "month": (pl.String,),
}


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
@dataclass(frozen=True, repr=False)
class Result:
    """The base class of analysis results, which print an outline of their fields.

    Every subclass automatically becomes a frozen dataclass.
    """

    notes: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    """For each field that needs it, how it was sampled, what it leaves out, or why it is empty."""

    def __init_subclass__(cls) -> None:
        """Make each subclass a frozen dataclass."""
        dataclass(frozen=True, repr=False)(cls)

    def __repr__(self) -> str:
        """Return a line for each field and each distinct note."""
        lines = [f"  .{name}: {_outline(value)}" for name, value in self._printed_fields()]
        notes = [f"  Note: {note}" for note in dict.fromkeys(self.notes.values())]
        return "\n".join([type(self).__name__, *lines, *notes])

    def _repr_html_(self) -> str:
        """Return HTML for notebooks, with each field's outline, each frame's first rows, and the notes."""
        parts = [f"<h4>{type(self).__name__}</h4>"]
        for name, value in self._printed_fields():
            parts.append(f"<p><code>.{name}</code>: {escape(_outline(value))}</p>")
            if isinstance(value, pl.DataFrame):
                with pl.Config(tbl_hide_dataframe_shape=True):
                    parts.append(value.head(_ROWS_SHOWN)._repr_html_())
        notes = [f"<p><b>Note</b> {escape(note)}</p>" for note in dict.fromkeys(self.notes.values())]
        return "".join(parts + notes)

    def _printed_fields(self) -> Iterator[tuple[str, object]]:
        """Yield the name and value of each field to print, apart from the notes."""
        return ((f.name, getattr(self, f.name)) for f in fields(self) if f.repr and f.name != "notes")


def collect_notes(**by_field: str | None) -> dict[str, str]:
    """Return a result's notes by field name, dropping those that are None or empty."""
    return {name: note for name, note in by_field.items() if note}


def analysis(**columns: str) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Return a decorator that lets a function take any data frame, and its settings as keywords.

    Each keyword names a parameter and the columns that it needs, separated by spaces. `posts` and `follows`
    are cleaned as by `load`, unless they already have those columns, of the right types, and unique keys.
    """

    def decorate(function: Callable[..., T]) -> Callable[..., T]:
        """Wrap the function, and list its settings as keywords in its signature."""
        signature = inspect.signature(function)
        defaults: Any = (
            signature.parameters["settings"].default if "settings" in signature.parameters else None
        )

        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> T:
            """Move extra keywords into `settings`, check the input frames, and call the function."""
            options = {key: keywords.pop(key) for key in keywords.keys() - signature.parameters.keys()}
            if options and defaults is None:
                raise InputError(f"{function.__name__} has no option {min(options)}.")
            bound = signature.bind(*arguments, **keywords).arguments
            if options:
                bound["settings"] = bound.get("settings", defaults).with_options(options)
            for name, needed in columns.items():
                if bound.get(name) is not signature.parameters[name].default:
                    bound[name] = check_input_rows(name, bound[name], needed)
            return function(**bound)

        call.__signature__ = _signature_with_settings(signature, defaults)  # type: ignore[attr-defined]
        return call

    return decorate


def check_input_rows(name: str, given: object, columns: str) -> Rows:
    """Return the argument `given` as rows, or raise InputError if it is no frame or lacks `columns`.

    A frame whose parameter `name` is posts or follows is also cleaned if it needs to be.
    """
    needed = columns.split()
    rows: Query | pl.DataFrame
    if isinstance(given, Query):
        rows = given
    elif is_frame(given):
        rows = as_polars(given)
        if name in _KEY_COLUMNS:
            rows = _clean_if_needed(name, rows, needed)
    else:
        raise InputError(f"{name} must be a data frame, not {type(given).__name__}. `load` reads files.")
    present = list(rows.types()) if isinstance(rows, Query) else rows.columns
    if missing := [column for column in needed if column not in present]:
        raise InputError(
            f"{name} has no column {', '.join(missing)}. It needs {', '.join(needed)}, "
            f"and has {', '.join(present)}."
        )
    return rows


def _clean_if_needed(name: str, rows: pl.DataFrame, needed: list[str]) -> pl.DataFrame:
    """Return posts or follows with text keys, passing them through `load` unless they are already clean.

    Clean rows have the needed columns with the right types, no nulls, and unique keys.
    """
    key = _KEY_COLUMNS[name]
    has_schema = {*key, *needed} <= set(rows.columns) and all(
        rows.schema[column] in dtypes for column, dtypes in _COLUMN_TYPES.items() if column in rows.columns
    )
    if has_schema and all(
        rows.schema[column] == pl.String or rows.schema[column].is_integer() for column in key
    ):
        rows = rows.with_columns(pl.col(key).cast(pl.String))
        has_nulls = any(rows[column].has_nulls() for column in (*key, *needed))
        if not has_nulls and rows.select(key).hash_rows().n_unique() == len(rows):
            return rows
    # `load` is reached through the package's lazy attribute, so that the readers do not count towards every
    # analysis's code version. Steps pass queries and never get here.
    cleaned: pl.DataFrame = getattr(delicious_assets.load(rows), name)
    if cleaned.is_empty() and not rows.is_empty():
        raise InputError(f"{name} holds no {name}: its columns are {', '.join(rows.columns)}.")
    return cleaned


def _signature_with_settings(signature: inspect.Signature, defaults: "Section | None") -> inspect.Signature:
    """Return the signature that help and tab completion show, with each setting in place of `settings`."""
    own = [parameter for name, parameter in signature.parameters.items() if name != "settings"]
    options = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=value)
        for name, value in defaults or ()
        if name not in signature.parameters
    ]
    return signature.replace(parameters=own + options)


def _outline(value: object) -> str:
    """Describe a value in one line: a frame by its row count and columns, anything else by a short repr."""
    if isinstance(value, pl.DataFrame):
        return f"{len(value):,} × ({', '.join(value.columns)})"
    return f"{value:.6g}" if isinstance(value, float) else " ".join(repr(value).split())[:200]
