"""Learns what suggestions need to know of each bookmark, and stores it as a table."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array, vstack

from delicious_assets.common.codes import CodedPosts
from delicious_assets.common.codes.counting import count_matrix
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.kernels import Array
from delicious_assets.compute.sparse import (
    column_sizes,
    csr_from_lists,
    divide_rows,
    keep_entries,
    row_lists,
    top_k_per_row,
    unit_rows,
    with_values,
)
from delicious_assets.mining.interests.nearest import top_indices
from delicious_assets.mining.interests.reasons import label_sql, titles_or_none
from delicious_assets.mining.interests.saves import Saves, as_ones, inverse_frequencies, tf_idf
from delicious_assets.mining.recommendations.regression import ease_weights

LATEST_POSTS = 200
"""A user is described by this many of their latest posts."""

_MAX_BOOKMARKS, _EASE_BOOKMARKS, _TAGS_PER_BOOKMARK = 100_000, 2000, 30
# The half-life is a share of all posts, not a span of time, so it suits any pace and any clock.
_HALF_LIFE, _SHORT_HALF_LIFE, _AGE_BINS = 0.1, 0.02, 200
_POPULARITY_DAMPING, _TYPICAL_SAVERS, _PROFILE_PADDING = 0.15, 30, 30
_EASE_PENALTY, _EASE_TAG_SCALE = 2.0, 0.7


@dataclass(frozen=True)
class BookmarkModel:
    """What is known of the bookmarks that can be suggested. Only they, and their voters and tags, count."""

    savers: Array
    recent_savers: Array
    """Each bookmark's savers, with weights that halve as later posts accumulate."""
    latest_savers: Array
    """The same with a far shorter half-life, which shows what is taking off."""
    votes: csr_array
    """The users-by-bookmarks matrix with a one for each of a user's latest saves."""
    tags: csr_array
    """The bookmarks-by-tags tf-idf matrix."""
    popular: Array
    """The bookmarks that EASE covers."""
    ease: Array
    """The dense weights among `popular`, from the bookmark that a user has to the one that is scored."""


class ModelCodes(NamedTuple):
    """These are the study's codes of a model's users, bookmarks and tags, in the model's order."""

    users: Array
    bookmarks: Array
    tags: Array


class ModelNames(NamedTuple):
    """The names of the users, bookmarks and tags that a model numbers from zero."""

    users: pl.Series
    bookmarks: pl.DataFrame
    """The columns are bookmark, title and label."""
    tags: pl.DataFrame
    """The columns are tag and label."""


def fit_model(saves: Saves) -> tuple[BookmarkModel, ModelCodes]:
    """Describe the bookmarks that two or more users saved, or the most saved of them if there are many."""
    shared = keep_entries(saves.ticks, saves.ticks.indices < saves.shared_count)
    shared.resize(len(saves.users), saves.shared_count)
    savers = column_sizes(shared)
    ages = _ages(shared.data, saves.ticks.data)
    recent, latest = (
        np.bincount(shared.indices, 0.5 ** (ages / half_life), len(savers)).astype(np.float32)
        for half_life in (_HALF_LIFE, _SHORT_HALF_LIFE)
    )
    importance = (savers > 1) * (savers + 3 * recent)
    bookmarks = top_indices(importance, _MAX_BOOKMARKS)
    votes = as_ones(top_k_per_row(shared[:, bookmarks], LATEST_POSTS))
    users = np.flatnonzero(np.diff(votes.indptr))
    votes, savers = votes[users], savers[bookmarks]

    uses = sql(
        "SELECT position, tag FROM uses JOIN chosen USING (item)",
        uses=saves.sampled_assignments,
        chosen=pl.DataFrame({"item": bookmarks}).with_row_index("position"),
    )
    counts = count_matrix(uses, "position", "tag", (len(bookmarks), saves.tag_count))
    tagged = int(np.count_nonzero(np.diff(counts.indptr)))
    tags = top_k_per_row(tf_idf(counts, inverse_frequencies(counts, tagged), tagged), _TAGS_PER_BOOKMARK)
    used_tags = np.flatnonzero(column_sizes(tags))
    tags = tags[:, used_tags]

    popular = top_indices(importance[bookmarks], _EASE_BOOKMARKS)
    # A tag counts as one more user, who saved the bookmarks that have it.
    tag_rows = divide_rows(tags[popular], 1 / (_EASE_TAG_SCALE * damping(savers[popular]))).T
    ease = ease_weights(vstack([vote_profiles(votes, savers)[:, popular], tag_rows], "csr"), _EASE_PENALTY)
    model = BookmarkModel(savers, recent[bookmarks], latest[bookmarks], votes, tags, popular, ease)
    return model, ModelCodes(users, bookmarks, used_tags)


def damping(savers: Array) -> Array:
    """Return the weight of a vote for each bookmark, which is lower for one that many have saved."""
    return np.asarray((savers / _TYPICAL_SAVERS) ** -_POPULARITY_DAMPING, np.float32)


def vote_profiles(votes: csr_array, savers: Array) -> csr_array:
    """Return users' damped votes as rows of length below one, so that busy users do not outvote the rest."""
    return unit_rows(with_values(votes, damping(savers)[votes.indices]), _PROFILE_PADDING)


def _ages(ticks: Array, all_ticks: Array) -> Array:
    """Return for each tick the share of all posts that came later."""
    edges = np.sort(all_ticks)[np.arange(_AGE_BINS) * len(all_ticks) // _AGE_BINS]
    return np.asarray(1 - np.searchsorted(edges, ticks, side="right") / _AGE_BINS)


def name_model(codes: ModelCodes, coded: CodedPosts, users: pl.Series, titles: Rows | None) -> ModelNames:
    """Look up the names of a model's users, bookmarks and tags."""
    bookmarks, tags = (
        sql("FROM names SEMI JOIN wanted USING (code)", names=names, wanted=pl.DataFrame({"code": wanted}))
        for names, wanted in ((coded.bookmark_codes, codes.bookmarks), (coded.tag_codes, codes.tags))
    )
    titled = sql("FROM t LEFT JOIN titles USING (bookmark)", t=bookmarks, titles=titles_or_none(titles))
    return _with_labels(users.gather(codes.users), titled, tags)


def _with_labels(users: pl.Series, bookmarks: Rows, tags: Rows) -> ModelNames:
    """Sort bookmarks and tags by name, as their codes are, and add what a reason calls each."""
    return ModelNames(
        users,
        sql(f"SELECT bookmark, title, {label_sql()} AS label FROM t", t=bookmarks).pl().sort("bookmark"),
        sql(f"SELECT tag, {label_sql('tag')} AS label FROM t", t=tags).pl().sort("tag"),
    )


def model_to_rows(model: BookmarkModel, names: ModelNames) -> pl.DataFrame:
    """Return the rows of the table `bookmark_model`.

    Voters and tags are stored by name, so that a withdrawn post can be taken out of the model.
    """
    voters, count = csr_array(model.votes.T), len(model.popular)
    ease = pl.DataFrame(
        {
            "position": model.popular,
            "ease_column": np.arange(count, dtype=np.int32),
            "ease_weights": pl.Series(model.ease).arr.to_list(),
        }
    )
    return names.bookmarks.select(
        "bookmark",
        "title",
        position=np.arange(len(model.savers), dtype=np.int32),
        savers=model.savers,
        recent_savers=model.recent_savers,
        latest_savers=model.latest_savers,
        voters=row_lists(voters, names.users.gather(voters.indices)),
        tags=row_lists(model.tags, names.tags["tag"].gather(model.tags.indices)),
        tag_weights=row_lists(model.tags, model.tags.data),
    ).join(ease, "position", how="left", maintain_order="left")


def model_from_rows(rows: pl.DataFrame) -> tuple[BookmarkModel, ModelNames]:
    """Return the model that `model_to_rows` stored, less whatever has been withdrawn from its rows."""
    rows = rows if rows["bookmark"].is_sorted() else rows.sort("bookmark")
    # Once a tag is withdrawn from a list, nothing says which of the weights was its own.
    is_aligned = pl.col("tags").list.len() == pl.col("tag_weights").list.len()
    rows = rows.with_columns(pl.col("tags", "tag_weights").list.head(is_aligned * _TAGS_PER_BOOKMARK))

    def matrix(lists: pl.Series, weights: Array | None = None) -> tuple[csr_array, pl.Series]:
        """Return lists of names as a matrix, and the names of its columns."""
        items = lists.explode(empty_as_null=False)
        names = items.unique().sort()
        columns = items.cast(pl.Enum(names)).to_physical().to_numpy()
        return csr_from_lists(lists, columns, len(names), weights), names

    voters, users = matrix(rows["voters"])
    tags, tag_names = matrix(rows["tags"], rows["tag_weights"].explode(empty_as_null=False).to_numpy())
    popular = rows.select("ease_column", "ease_weights").with_row_index().drop_nulls("ease_column")
    ease = popular["ease_weights"].explode(empty_as_null=False).to_numpy().reshape(len(popular) or 1, -1)
    model = BookmarkModel(
        rows["savers"].to_numpy(),
        rows["recent_savers"].to_numpy(),
        rows["latest_savers"].to_numpy(),
        csr_array(voters.T),
        tags,
        popular["index"].to_numpy().astype(np.int32),
        np.ascontiguousarray(ease[:, popular["ease_column"].to_numpy()]),
    )
    return model, _with_labels(users, rows.select("bookmark", "title"), tag_names.to_frame("tag"))
