"""Read files and data frames into posts and follows in memory, without a study."""

import os
from collections.abc import Collection, Mapping
from dataclasses import field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import polars as pl

from delicious_assets.compute.analysis import Result, collect_notes
from delicious_assets.compute.engine import as_polars, is_frame, session, sql
from delicious_assets.errors import InputError
from delicious_assets.settings import Section
from delicious_assets.sources import merge, merge_messages
from delicious_assets.sources.discovery import discover
from delicious_assets.sources.named_columns import refuse_unknown_columns
from delicious_assets.sources.owners import with_owners
from delicious_assets.sources.parsing import CHUNK_BYTES, cost_in_bytes, in_chunks, parse_together
from delicious_assets.sources.records import NotData, Parsed, ReadOptions
from delicious_assets.sources.redactions import Redactions
from delicious_assets.sources.stored import scan_table

_NO_MESSAGES = pl.DataFrame(
    schema={
        **dict.fromkeys(["message_id", "user_id"], pl.String()),
        "posted_at": pl.Datetime("us", "UTC"),
        **dict.fromkeys(["month", "text"], pl.String()),
        **dict.fromkeys(["links", "sites", "tags", "media"], pl.List(pl.String)),
        **dict.fromkeys(["repost_of", "reply_to"], pl.String()),
        **dict.fromkeys(["mentions", "bookmarks"], pl.List(pl.String)),
        "fingerprint": pl.List(pl.UInt32),
    }
)


class Community(Result):
    """These frames have the columns of a study's tables of the same names, and are sorted by their keys."""

    posts: pl.DataFrame
    follows: pl.DataFrame
    titles: pl.DataFrame
    sources: dict[Path, Parsed] = field(repr=False)
    skipped: tuple[Path, ...] = field(repr=False)
    accounts: pl.DataFrame = field(repr=False)
    messages: pl.DataFrame = field(repr=False)


def load(
    *sources: Any, settings: Mapping[str, Any] | None = None, pseudonym_key: str | None = None
) -> Community:
    """Read files, folders or data frames (pandas, Polars, Arrow) into memory, by the rules of a study.

    settings: of the sections `columns`, `posts` and `tags`, as `{"columns.time": "when"}`.
    Files in a folder that hold no posts or follows are skipped.
    """
    options = _read_options(settings or {}, pseudonym_key)
    summaries, skipped, places = {}, [], []
    with TemporaryDirectory() as scratch, duckdb.connect() as connection, session(connection):
        paths = [
            _as_path(given, Path(scratch, f"frame {n}"))
            for n, given in enumerate(flatten_sources(sources), 1)
        ]
        found = with_owners([*dict.fromkeys(one for path in paths for one in discover(path))])
        for chunk in in_chunks(found, cost_in_bytes, CHUNK_BYTES):
            for source, outcome in zip(chunk, parse_together(chunk, options, Path(scratch)), strict=True):
                if not isinstance(outcome, InputError):
                    summaries[source.path] = outcome[0]
                    places.append(outcome[1])
                elif isinstance(outcome, NotData) and source.path not in paths:
                    skipped.append(source.path)
                else:
                    raise outcome
        if not summaries:
            where = ", ".join(map(str, paths)) or "load()"
            raise InputError(f"{where}: none of the files in it holds posts or follows in a known format")
        refuse_unknown_columns((options.columns, summary) for summary in summaries.values())
        zone = merge.choose_time_zone(options.posts.time_zone, summaries.values())
        reconciled = merge.reconcile_summaries(dict(zip(places, summaries.values(), strict=True)))
        summaries = dict(zip(summaries, reconciled.values(), strict=True))
        redactions = Redactions.of(places)
        posts = merge.merge_posts(merge.public_posts(places, redactions))
        titles = merge.merge_titles(places, redactions)
        stored = merge_messages.scan_messages(places)
        messages = sql("FROM no_messages", no_messages=_NO_MESSAGES)
        if stored:
            messages = merge.with_month(merge_messages.find_changes(stored, redactions).apply(stored), zone)
            titles = merge_messages.with_texts_as_titles(titles, messages)
        return Community(
            merge.with_month(posts, zone).pl().sort("user_id", "bookmark"),
            merge.merge_follows(scan_table(places, "follows")).pl().sort("fan_id", "user_id"),
            titles.pl().sort("bookmark"),
            summaries,
            tuple(skipped),
            merge.merge_accounts(scan_table(places, "accounts")).pl().sort("user_id"),
            messages.pl().select(_NO_MESSAGES.columns).sort("user_id", "message_id"),
            notes=collect_notes(posts=_left_out_note(summaries.values(), skipped)),
        )


def flatten_sources(sources: Any) -> list[Any]:
    """Flatten a source, or nested lists and tuples of sources, into one list."""
    return (
        [one for inner in sources for one in flatten_sources(inner)]
        if isinstance(sources, list | tuple)
        else [sources]
    )


def _read_options(settings: Mapping[str, Any], pseudonym_key: str | None) -> ReadOptions:
    """Build ReadOptions from settings that are keyed by section or by `section.name`."""
    sections = dict(ReadOptions(pseudonym_key=pseudonym_key))
    for name, value in settings.items():
        section, _, key = name.partition(".")
        if not isinstance(sections.get(section), Section):
            raise InputError(f"{name}: reading takes the settings of columns, posts and tags.")
        sections[section] = sections[section].with_options({key: value} if key else value)
    return ReadOptions(**sections)


def _as_path(source: Any, frame_path: Path) -> Path:
    """Return a source's path, first writing a data frame to `frame_path` as Parquet.

    Frames and files then go through the same reader, so their results cannot differ.
    """
    if is_frame(source):
        as_polars(source).write_parquet(frame_path)
        return frame_path
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A source is a path or a data frame, not {type(source).__name__}.")
    return Path(source).expanduser()


def _left_out_note(summaries: Collection[Parsed], skipped: list[Path]) -> str | None:
    """Return a sentence that counts any invalid rows, private rows and skipped files, or else None."""
    counts = {
        "invalid rows": sum(summary.rows_rejected for summary in summaries),
        "private rows": sum(summary.rows_private for summary in summaries),
        "files that hold no posts or follows": len(skipped),
    }
    found = [f"{what}: {count:,}" for what, count in counts.items() if count]
    return f"Left out {'; '.join(found)}." if found else None
