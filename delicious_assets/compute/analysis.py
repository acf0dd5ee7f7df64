"""What every analysis has in common: the frames and options that it takes, and the result that it gives."""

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
_KEYS = {"posts": ("user_id", "bookmark"), "follows": ("fan_id", "user_id")}
_TYPES = {
    "tags": (pl.List(pl.String), pl.List(pl.Null)),
    "posted_at": (pl.Datetime("us", "UTC"),),
    "month": (pl.String,),
}


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
@dataclass(frozen=True, repr=False)
class Result:
    """A frozen record that prints its frames. Subclasses are dataclasses without saying so."""

    notes: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    """By field: how it was sampled, what it leaves out, or why it is empty."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, repr=False)(cls)

    def __repr__(self) -> str:
        lines = [f"  .{name}: {_outline(value)}" for name, value in self._shown()]
        notes = [f"  Note: {note}" for note in dict.fromkeys(self.notes.values())]
        return "\n".join([type(self).__name__, *lines, *notes])

    def _repr_html_(self) -> str:
        parts = [f"<h4>{type(self).__name__}</h4>"]
        for name, value in self._shown():
            parts.append(f"<p><code>.{name}</code>: {escape(_outline(value))}</p>")
            if isinstance(value, pl.DataFrame):
                with pl.Config(tbl_hide_dataframe_shape=True):
                    parts.append(value.head(_ROWS_SHOWN)._repr_html_())
        notes = [f"<p><b>Note</b> {escape(note)}</p>" for note in dict.fromkeys(self.notes.values())]
        return "".join(parts + notes)

    def _shown(self) -> Iterator[tuple[str, object]]:
        return ((f.name, getattr(self, f.name)) for f in fields(self) if f.repr and f.name != "notes")


def collect_notes(**by_field: str | None) -> dict[str, str]:
    """A result's notes, from sentences that may not apply."""
    return {name: note for name, note in by_field.items() if note}


def analysis(**columns: str) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Let a function take any data frame, and the keys of its `settings` as keywords.

    Each keyword names a parameter and the columns that it needs, separated by spaces. `posts` and `follows`
    are cleaned as by `load`, unless they already have those columns, of the right types, and unique keys.
    """

    def decorate(function: Callable[..., T]) -> Callable[..., T]:
        signature = inspect.signature(function)
        defaults: Any = (
            signature.parameters["settings"].default if "settings" in signature.parameters else None
        )

        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> T:
            options = {key: keywords.pop(key) for key in keywords.keys() - signature.parameters.keys()}
            if options and defaults is None:
                raise InputError(f"{function.__name__} has no option {min(options)}.")
            given = signature.bind(*arguments, **keywords).arguments
            if options:
                given["settings"] = given.get("settings", defaults).with_options(options)
            for name, needed in columns.items():
                if given.get(name) is not signature.parameters[name].default:
                    given[name] = checked_rows(name, given[name], needed)
            return function(**given)

        call.__signature__ = _with_options(signature, defaults)  # type: ignore[attr-defined]
        return call

    return decorate


def checked_rows(name: str, given: object, columns: str) -> Rows:
    """`given` as rows that have `columns`, or an error that names what is missing."""
    needed = columns.split()
    rows: Query | pl.DataFrame
    if isinstance(given, Query):
        rows = given
    elif is_frame(given):
        rows = as_polars(given)
        if name in _KEYS:
            rows = _cleaned(name, rows, needed)
    else:
        raise InputError(f"{name} must be a data frame, not {type(given).__name__}. `load` reads files.")
    present = list(rows.types()) if isinstance(rows, Query) else rows.columns
    if missing := [column for column in needed if column not in present]:
        raise InputError(
            f"{name} has no column {', '.join(missing)}. It needs {', '.join(needed)}, "
            f"and has {', '.join(present)}."
        )
    return rows


def _cleaned(name: str, rows: pl.DataFrame, needed: list[str]) -> pl.DataFrame:
    key = _KEYS[name]
    is_table = {*key, *needed} <= set(rows.columns) and all(
        rows.schema[column] in kinds for column, kinds in _TYPES.items() if column in rows.columns
    )
    if is_table and all(
        rows.schema[column] == pl.String or rows.schema[column].is_integer() for column in key
    ):
        rows = rows.with_columns(pl.col(key).cast(pl.String))
        has_gaps = any(rows[column].has_nulls() for column in (*key, *needed))
        if not has_gaps and rows.select(key).hash_rows().n_unique() == len(rows):
            return rows
    # By the package's lazy name, which keeps the readers out of every analysis's version: steps pass queries.
    cleaned: pl.DataFrame = getattr(delicious_assets.load(rows), name)
    if cleaned.is_empty() and not rows.is_empty():
        raise InputError(f"{name} holds no {name}: its columns are {', '.join(rows.columns)}.")
    return cleaned


def _with_options(signature: inspect.Signature, defaults: "Section | None") -> inspect.Signature:
    """The signature that help and tab completion show: each setting in place of `settings`."""
    own = [parameter for name, parameter in signature.parameters.items() if name != "settings"]
    options = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=value)
        for name, value in defaults or ()
        if name not in signature.parameters
    ]
    return signature.replace(parameters=own + options)


def _outline(value: object) -> str:
    if isinstance(value, pl.DataFrame):
        return f"{len(value):,} × ({', '.join(value.columns)})"
    return f"{value:.6g}" if isinstance(value, float) else " ".join(repr(value).split())[:200]
