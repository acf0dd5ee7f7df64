"""This module suggests tags from a built study, for users, bookmarks and titles as someone typed them."""

from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import check_input_rows
from delicious_assets.compute.engine import Query, Rows, collect, literal, row_count, sql
from delicious_assets.errors import InputError
from delicious_assets.semantics.tagging.candidates import CANDIDATES, candidate_batches
from delicious_assets.semantics.tagging.cues import CuedPosts, CueModel
from delicious_assets.semantics.tagging.evidence import LATEST_FIRST, TagHistory, posts_with_tags, with_texts
from delicious_assets.semantics.tagging.ranker import Ranker
from delicious_assets.semantics.tagging.reasons import explain
from delicious_assets.settings.model import Settings
from delicious_assets.sources.typed_links import stored_bookmarks

_COLUMNS = ("user_id", "bookmark", "title")
_ANSWER = {"tag": pl.String, "rank": pl.Int64, "score": pl.Float64, "reason": pl.String}
_ROWS_IN_MEMORY, _POSTS_WITHOUT_MODEL = 400_000, 10_000


class _LoadedModel(NamedTuple):
    """This is all that a suggester keeps between requests. Nothing changes it."""

    cues: CueModel
    ranker: Ranker
    history: TagHistory
    titles: Rows


class TagSuggester:
    """Suggests tags from a study's tables, which `table` returns by name. Threads may share one."""

    def __init__(self, table: Callable[[str], Query], settings: Settings) -> None:
        self._table, self._settings = table, settings
        self._model: _LoadedModel | None = None
        self._loading = Lock()

    def suggest(self, posts: Any, top: int = 10) -> pl.DataFrame:
        """Suggest the `top` tags for each distinct row of a frame with any of user_id, bookmark and title.

        The result has those columns as they were given, and tag, rank, score and reason. A score is the
        probability that the tag is used. A missing title is taken from the study, if it has one.
        """
        if top < 1:
            raise InputError(f"top must be at least 1, not {top}.")
        given = collect(check_input_rows("The frame", posts, ""))
        if not (columns := [name for name in _COLUMNS if name in given.columns]):
            raise InputError(
                f"The frame needs a column user_id, bookmark or title, and has {', '.join(given.columns)}."
            )
        given = given[columns].unique(maintain_order=True)
        with self._loading:
            model = self._model = self._model or self._load()
        if given.is_empty():
            return given.hstack(pl.DataFrame(schema=_ANSWER))
        answers, requests = [], self._clean(given, model.titles)
        for rows, names in candidate_batches(requests, model.history, model.cues, max(top, CANDIDATES)):
            best, ranks, scores = model.ranker.top_tags(rows, top)
            found = {"tag": names.gather(rows["tag"][best]), "rank": ranks, "score": scores}
            found["reason"] = explain(rows[best], model.cues)
            answers.append(given[rows["request"][best]].hstack(pl.DataFrame(found)))
        return pl.concat(answers)

    def _clean(self, given: pl.DataFrame, titles: Rows) -> pl.DataFrame:
        """Spell users and bookmarks as posts do, and add each request's `address` and `text`."""
        users, links, typed = (
            _as_text(given[name]) if name in given.columns else [None] * len(given) for name in _COLUMNS
        )
        stored = stored_bookmarks([link or "" for link in links], merge_urls=self._settings.posts.merge_urls)
        columns = {"user_id": users, "bookmark": [link or None for link in stored], "typed": typed}
        requests = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
        needs_titles = any(
            link and not (title and "://" in link) for link, title in zip(links, typed, strict=True)
        )
        requests = with_texts(requests, titles if needs_titles else None, None)
        return requests.with_columns(text=pl.coalesce("typed", "title"), skip=0)

    def _load(self) -> _LoadedModel:
        """Read the model, and the titles if they are few enough."""
        cues, titles = self._table("tag_cues"), self._table("titles")
        if "weight" not in cues.types():
            raise InputError("tag_cues was built by an earlier release. Build it again with `delicious run`.")
        rows = sql("SELECT cue, tag, share, weight, posts FROM cues", cues=cues).pl()
        if rows.is_empty():
            # A very small study has no stored cues, and neither has one from which much was just withdrawn.
            latest = f"FROM t ORDER BY {LATEST_FIRST}, user_id LIMIT {_POSTS_WITHOUT_MODEL}"
            posts = sql(latest, t=posts_with_tags(self._table("posts"))).pl().reverse()
            if posts.is_empty():
                raise InputError("No post of this study has a tag, so there is none to suggest.")
            rows = CuedPosts(with_texts(posts, titles, None)).fit(np.ones(len(posts), bool))
        kept: Rows = titles
        if row_count(titles) <= _ROWS_IN_MEMORY:
            kept = titles.pl().rechunk()
        else:
            with suppress(InputError):
                kept = self._table("bookmark_index")
        return _LoadedModel(CueModel(rows), Ranker(self._table("tag_ranker").pl()), self._history(), kept)

    def _history(self) -> TagHistory:
        """Load as many of the latest months as fit, and leave the earlier ones in the sorted copies on disk.

        The latest months come from `posts` itself, so a new post counts before the copies are sorted again.
        """
        posts = self._table("posts")
        last_on_disk = sql(
            f"""SELECT max(month) FROM (SELECT month FROM posts GROUP BY month
                QUALIFY sum(count(*)) OVER (ORDER BY month DESC) > {_ROWS_IN_MEMORY})""",
            posts=posts,
        ).value()
        month = literal(last_on_disk or "")
        recent = posts_with_tags(sql(f"FROM posts WHERE month > {month}", posts=posts)).pl().rechunk()
        if last_on_disk is None:
            return TagHistory([recent], [recent])
        by_user, by_bookmark = (
            posts_with_tags(sql(f"FROM t WHERE month <= {month}", t=self._table(name)))
            for name in ("posts_by_user", "posts_by_bookmark")
        )
        return TagHistory([recent, by_user], [recent, by_bookmark])


def _as_text(values: pl.Series) -> list[str | None]:
    """Return values as text without white space at either end, or None for those that are blank."""
    # Whole numbers become floats in a pandas column that has a gap.
    text = (values.cast(pl.Int64, strict=False) if values.dtype.is_float() else values).cast(pl.String)
    return [(value or "").replace("\0", " ").strip() or None for value in text]
