"""Ranks users' candidates and explains the best. Stored rows and requested rows both come from here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from delicious_assets.compute.kernels import Array
from delicious_assets.compute.sparse import top_k_positions
from delicious_assets.mining.links.boosting import BoostedTrees
from delicious_assets.mining.links.evidence import Batch
from delicious_assets.mining.links.graph_features import GraphFeatures
from delicious_assets.mining.links.model_names import Model
from delicious_assets.mining.links.models import untrained_score
from delicious_assets.mining.links.overlap import rarest_shared_items
from delicious_assets.mining.links.post_features import PostFeatures

NAMED_ITEMS = ("bookmarks", "tags")
_ITEMS_PER_REASON = 3


@dataclass(frozen=True)
class TiePredictor:
    """The fitted models, and the data of all users or of just those whom one request needs."""

    users: pl.Series
    """The names of all users of the graph."""
    posts: PostFeatures
    graph_features: GraphFeatures
    item_names: Callable[[Mapping[str, Array]], Mapping[str, pl.Series]]
    """Returns the names of some columns of each matrix of `NAMED_ITEMS`."""
    models: tuple[Model, Model]
    """The model for users who have no ties, and the model for those who have some."""
    trees: Mapping[Model, BoostedTrees]

    def best_ties(self, a: Array, b: Array, top: int) -> pl.DataFrame:
        """Return the rows of `predicted_links` for the `top` candidates `b` of each user `a`.

        A candidate who shares no friend, bookmark or tag with the user is dropped.
        """
        structure, rows = self.graph_features.structure, self.graph_features.rows
        has_ties = structure.graph.degrees[a] > 0
        scores, shared = np.zeros(len(a)), np.zeros((3, len(a)), np.int64)
        for model, is_chosen in zip(self.models, (~has_ties, has_ties), strict=True):
            if is_chosen.any():
                batch = self._batch(a[is_chosen], b[is_chosen], with_graph=is_chosen is has_ties)
                trees = self.trees.get(model)
                scores[is_chosen] = (
                    trees(batch.posts | batch.ties) if trees else untrained_score(model, batch)
                )
                shared[0, is_chosen] = batch.ties.get("shared_friends", 0)
                shared[1:, is_chosen] = [batch.posts[f"{name}_shared"] for name in NAMED_ITEMS]
        # Equal scores keep the order in which the candidates were found, which favours rarer things.
        explained = np.flatnonzero(shared.any(axis=0))
        best, rank = top_k_positions(a[explained], scores[explained], top)
        best = explained[best]
        a, b, used = a[best], b[best], has_ties[best].astype(int)

        friends = rarest_shared_items(structure.friends, a, b, most=_ITEMS_PER_REASON)
        items = {
            name: rarest_shared_items(self.posts.usage[name].counts, rows(a), rows(b), most=_ITEMS_PER_REASON)
            for name in NAMED_ITEMS
        }
        names = self.item_names({name: columns[columns >= 0] for name, columns in items.items()})
        return pl.DataFrame(
            {
                "user_id": self.users.gather(a),
                "candidate_id": self.users.gather(b),
                "score": scores[best],
                "rank": rank,
                "reason": _reasons(shared[:, best]),
                "evidence": pl.Series([model.evidence for model in self.models]).gather(used),
                "model": pl.Series([model.name for model in self.models]).gather(used),
                "shared_friends": _lists(
                    friends, self.users.gather(structure.by_degree[friends[friends >= 0]])
                ),
                **{f"shared_{name}": _lists(items[name], names[name]) for name in NAMED_ITEMS},
            }
        )

    def _batch(self, a: Array, b: Array, *, with_graph: bool) -> Batch:
        """Return the pairs with their features, in the order that `Evidence.batch` gives them."""
        rows = self.graph_features.rows
        if not self.graph_features.graph.is_one_way:
            a, b = np.where(self.posts.is_busier(rows(a), rows(b)), [a, b], [b, a])
        batch = Batch(a, b, self.posts(rows(a), rows(b)))
        return batch.with_graph_features(self.graph_features) if with_graph else batch


def _reasons(shared: Array) -> pl.Series:
    """Return a sentence for each pair, from its numbers of shared friends, bookmarks and tags."""
    nouns = ["friend", "bookmark", "tag"]
    counts = [
        pl.when(pl.col(noun) == 1)
        .then(pl.lit(f"1 {noun}"))
        .when(pl.col(noun) > 1)
        .then(pl.format(f"{{}} {noun}s", noun))
        for noun in nouns
    ]
    listed = pl.concat_str(counts, separator=", ", ignore_nulls=True).str.replace(", ([^,]*)$", " and $1")
    return (
        pl.DataFrame(dict(zip(nouns, shared, strict=True)))
        .select("They have " + listed + " in common.")
        .to_series()
    )


def _lists(padded: Array, names: pl.Series) -> pl.Series:
    """Split names into a list for each row of `padded`, as long as the row's entries that are not -1."""
    ends = np.append(0, np.cumsum((padded >= 0).sum(axis=1)))
    return pl.Series(pa.LargeListArray.from_arrays(ends, names.rechunk().to_arrow()))
