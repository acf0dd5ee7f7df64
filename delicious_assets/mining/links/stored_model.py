"""Writes the table `link_model`, and predicts one user's ties from the few pages of it that they need.

The first section holds what every request needs: the follows, the trees and where each record starts. The
others hold the users' records, the lists of each item's users, and the items' names.
"""

import io
import json
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse import csr_array

from delicious_assets.compute.engine import Query
from delicious_assets.compute.kernels import Array
from delicious_assets.mining.links.boosting import BoostedTrees
from delicious_assets.mining.links.candidates import CandidateIndex, propose_candidates, steps_per_search
from delicious_assets.mining.links.evidence import Evidence
from delicious_assets.mining.links.graph import FollowGraph
from delicious_assets.mining.links.graph_features import GraphFeatures, GraphStructure
from delicious_assets.mining.links.model_names import Model
from delicious_assets.mining.links.paging import PageReader, interleave, paginate, record_sizes
from delicious_assets.mining.links.post_features import Features, PostFeatures
from delicious_assets.mining.links.predictor import NAMED_ITEMS, TiePredictor
from delicious_assets.mining.links.settings import LinkSettings
from delicious_assets.mining.links.usage import UsageMatrix

_HEADER, _USERS, _POSTINGS, _NAMES = range(4)
_KINDS = (*NAMED_ITEMS, "days")
_USER_TOTALS = ("sizes", "kept", "norms")
# A user's record has their entries of each matrix: the columns, the counts and any times.
_ENTRY_TYPES = (np.int32, np.float32, np.float32)
# Requests are answered with the values that these had in the run, even if they have been changed since.
_SETTINGS = ("min_ties", "suggestions", "candidates", "search_steps")


def store_model(predictor: TiePredictor, evidence: Evidence) -> Query:
    """Return the rows of `link_model`, for a predictor that holds every user."""
    usage, features, user_count = predictor.posts.usage, predictor.graph_features, len(predictor.users)
    dense = {f"profile {name}": values for name, values in predictor.posts.profiles.items()}
    dense |= {f"friends {name}": sums for name, sums in features.friend_sums.items()}
    dense |= {f"{kind} {total}": getattr(usage[kind], total) for kind in _KINDS for total in _USER_TOTALS}
    layout = np.dtype([(name, values.dtype, values.shape[1:]) for name, values in dense.items()])
    one_each = np.arange(user_count + 1)
    entries = [
        (uses.counts.indptr, values)
        for uses in usage.values()
        for values in (uses.counts.indices, uses.counts.data, uses.times)
    ]
    # A user's dense values lie end to end, which is one value of the type `layout`.
    sizes = np.column_stack([np.full(user_count, layout.itemsize), record_sizes(entries)]).astype(np.uint32)

    item_names = predictor.item_names({kind: np.arange(len(usage[kind].users)) for kind in NAMED_ITEMS})
    names = pl.concat([predictor.users, *item_names.values()]).rechunk().to_arrow().cast(pa.large_binary())
    name_starts = np.frombuffer(names.buffers()[1], np.int64, len(names) + 1)
    facts = {
        "settings": {name: getattr(evidence.settings, name) for name in _SETTINGS},
        "posters": predictor.posts.posters,
        "is_one_way": features.graph.is_one_way,
        "models": predictor.models,
    }
    header: dict[str, Array] = {
        "facts": np.frombuffer(json.dumps(facts).encode(), np.uint8),
        "layout": np.empty(0, layout),
        "follow_starts": features.graph.follows.indptr,
        "followed": features.graph.follows.indices,
        "record_sizes": sizes,
        "name_sizes": np.diff(name_starts).astype(np.uint32),
        **{kind: usage[kind].users.astype(np.int32) for kind in _KINDS},
    }
    for model, trees in predictor.trees.items():
        header |= {f"{model.evidence} {field}": values for field, values in trees._asdict().items()}
    np.savez(file := io.BytesIO(), allow_pickle=False, **header)
    return paginate(
        [
            [np.frombuffer(file.getvalue(), np.uint8)],
            interleave([*((one_each, values) for values in dense.values()), *entries]),
            (np.asarray(evidence.indexes[kind].postings[1], np.int32).view(np.uint8) for kind in _KINDS),
            [np.frombuffer(names.buffers()[2], np.uint8, name_starts[-1])],
        ]
    )


class StoredModel:
    """Predicts ties from the table `link_model`. It keeps the graph in memory."""

    def __init__(self, table: Query) -> None:
        self._pages = PageReader(table)
        with np.load(io.BytesIO(self._pages.section(_HEADER))) as file:
            header = dict(file)
        facts = json.loads(header["facts"].tobytes())
        self._settings, self._posters = LinkSettings(**facts["settings"]), facts["posters"]
        self._models = Model(*facts["models"][0]), Model(*facts["models"][1])
        self._trees = {
            model: BoostedTrees(*(header[f"{model.evidence} {field}"] for field in BoostedTrees._fields))
            for model in self._models
            if model.name == "boosted_trees"
        }
        self._layout, self._record_sizes = header["layout"].dtype, header["record_sizes"]
        self._record_starts = _starts(self._record_sizes.sum(axis=1))
        self._name_starts = _starts(header["name_sizes"])
        self._item_users = {kind: header[kind] for kind in _KINDS}
        self._posting_starts = _starts(np.concatenate([header[kind] for kind in _KINDS])) * 4
        self._first_item = dict(zip(_KINDS, _starts([len(header[kind]) for kind in _KINDS]), strict=False))

        count = len(self._record_sizes)
        (text,) = self._pages.ranges(_NAMES, np.array([0]), self._name_starts[[count]])
        buffers = [None, pa.py_buffer(self._name_starts[: count + 1]), pa.py_buffer(text)]
        self._users = pl.Series(pa.Array.from_buffers(pa.large_string(), count, buffers))
        ones = np.ones(len(header["followed"]), np.float32)
        follows = csr_array((ones, header["followed"], header["follow_starts"]), shape=(count, count))
        self._structure = GraphStructure(
            FollowGraph(follows, facts["is_one_way"]), min_ties=self._settings.min_ties
        )

    def predict(self, name: str) -> pl.DataFrame | None:
        """Return the rows that a run would store for a user, or None if the run did not know the user."""
        user = int(self._users.search_sorted(name))
        if user == len(self._users) or self._users[user] != name:
            return None
        indexes = [self._structure.index, *self._indexes_for(user)]
        a, b = propose_candidates(
            indexes, np.array([user]), self._structure.graph.follows, settings=self._settings
        )
        return self._predictor_for(np.union1d([user], b)).best_ties(a, b, self._settings.suggestions)

    def _indexes_for(self, user: int) -> Iterator[CandidateIndex]:
        """Yield an index of each kind of item that holds only what this user's search will visit."""
        _, usage = self._read_users(np.array([user]))
        visited = {
            kind: uses.items[np.cumsum(uses.users) - uses.users < steps_per_search(self._settings)]
            for kind, uses in usage.items()
        }
        items = np.concatenate([self._first_item[kind] + columns for kind, columns in visited.items()])
        lists = iter(
            self._pages.ranges(_POSTINGS, self._posting_starts[items], self._posting_starts[items + 1])
        )
        for columns in visited.values():
            starts = np.where(np.arange(len(self._users) + 1) > user, np.int32(len(columns)), np.int32(0))
            own = np.ones(len(columns), bool), np.arange(len(columns), dtype=np.int32), starts
            postings = _join([next(lists) for _ in columns], np.int32)
            yield CandidateIndex(csr_array(own, shape=(len(self._users), len(columns))), postings)

    def _predictor_for(self, users: Array) -> TiePredictor:
        """Return a predictor that holds only these users' records."""
        dense, usage = self._read_users(users)

        def item_names(columns: Mapping[str, Array]) -> dict[str, pl.Series]:
            items = [
                len(self._users) + self._first_item[kind] + usage[kind].items[c]
                for kind, c in columns.items()
            ]
            wanted = np.concatenate(items)
            texts = iter(self._pages.ranges(_NAMES, self._name_starts[wanted], self._name_starts[wanted + 1]))
            return {
                kind: pl.Series([next(texts).decode() for _ in c], dtype=pl.String)
                for kind, c in columns.items()
            }

        posts = PostFeatures(usage, _with_prefix(dense, "profile "), self._posters)
        graph_features = GraphFeatures(
            self._structure, posts.embeddings, _with_prefix(dense, "friends "), users
        )
        return TiePredictor(self._users, posts, graph_features, item_names, self._models, self._trees)

    def _read_users(self, users: Array) -> tuple[Features, dict[str, UsageMatrix]]:
        """Return these users' own values, and their matrices, with a column for each item that they have."""
        records = self._pages.ranges(_USERS, self._record_starts[users], self._record_starts[users + 1])
        pieces = [
            [
                record[end - size : end]
                for size, end in zip(sizes.tolist(), sizes.cumsum().tolist(), strict=True)
            ]
            for record, sizes in zip(records, self._record_sizes[users], strict=True)
        ]
        parts = iter(zip(*pieces, strict=True))
        _, values = _join(next(parts), self._layout)
        dense, usage = {name: values[name].copy() for name in self._layout.names}, {}
        for kind in _KINDS:
            (starts, columns), (_, counts), (_, times) = (_join(next(parts), type_) for type_ in _ENTRY_TYPES)
            items, columns = np.unique(columns, return_inverse=True)
            matrix = csr_array((counts, columns.astype(np.int32), starts), shape=(len(users), len(items)))
            item_users = self._item_users[kind][items].astype(np.int64)
            usage[kind] = UsageMatrix(items, matrix, times, item_users, **_with_prefix(dense, f"{kind} "))
        return dense, usage


def _starts(sizes: ArrayLike) -> Array:
    """Return where each of some consecutive records starts, followed by the end of the last."""
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


def _join(records: Sequence[bytes], dtype: DTypeLike) -> tuple[Array, Array]:
    """Return the records' values end to end, as (starts, values) of a CSR matrix."""
    starts = _starts([len(record) // np.dtype(dtype).itemsize for record in records])
    return starts.astype(np.int32), np.frombuffer(bytearray().join(records), dtype)


def _with_prefix(arrays: Features, prefix: str) -> Features:
    """Return the arrays whose names start with a prefix, named without it."""
    return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}
