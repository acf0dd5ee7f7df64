"""Turns a fitted decision tree into rows that a person can read."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from delicious_assets.mining.tree.features import FEATURES

_NO_CHILD = -1
# This maps each feature to its exclusive lower and inclusive upper bound on the path to a node.
Bounds = dict[str, tuple[float, float]]


def tree_to_rows(tree: Any, cutoff: float) -> pl.DataFrame:
    """Return one row for each node of a scikit-learn `tree_`, depth first, with its rule in words.

    A leaf predicts 'popular' if its share of popular users reaches `cutoff`. A split whose leaves all give
    the same answer decides nothing, and is shown as one leaf.
    """
    share = tree.value[:, 0, 1]
    rows: list[dict[str, Any]] = []

    def leaf_predictions(node: int) -> set[bool]:
        """Return the set of predictions that the leaves under a node make."""
        if tree.children_left[node] == _NO_CHILD:
            return {bool(share[node] >= cutoff)}
        return leaf_predictions(tree.children_left[node]) | leaf_predictions(tree.children_right[node])

    def visit(node: int, parent: int | None, depth: int, condition: str | None, bounds: Bounds) -> None:
        """Append the node's row, and then its subtrees' rows if their predictions differ."""
        is_leaf = len(leaf_predictions(node)) == 1
        feature = None if is_leaf else list(FEATURES)[tree.feature[node]]
        number, threshold = len(rows), float(tree.threshold[node])
        rows.append(
            {
                "node": number,
                "parent": parent,
                "depth": depth,
                "condition": condition,
                "feature": feature,
                "threshold": None if is_leaf else threshold,
                "users": int(tree.n_node_samples[node]),
                "popular": round(share[node] * tree.n_node_samples[node]),
                "is_leaf": is_leaf,
                "is_popular": leaf_predictions(node).pop() if is_leaf else None,
                "rule": " and ".join(_format_conditions(bounds)) or "everyone",
            }
        )
        if feature is not None:
            low, high = bounds.get(feature, (-np.inf, np.inf))
            for child, branch_bounds, interval in [
                (tree.children_left[node], (-np.inf, threshold), (low, threshold)),
                (tree.children_right[node], (threshold, np.inf), (threshold, high)),
            ]:
                (branch_condition,) = _format_conditions({feature: branch_bounds})
                visit(child, number, depth + 1, branch_condition, bounds | {feature: interval})

    visit(0, None, 0, None, {})
    nullable = {
        "parent": pl.Int64,
        "condition": pl.String,
        "feature": pl.String,
        "threshold": pl.Float64,
        "is_popular": pl.Boolean,
    }
    return pl.DataFrame(rows, schema_overrides=nullable)


def _format_conditions(bounds: Bounds) -> Iterator[str]:
    """Yield each feature's bounds as text, such as '3 < posts ≤ 10'."""
    for feature, (low, high) in bounds.items():
        name = FEATURES[feature]
        if low == -np.inf:
            yield f"{name} ≤ {_format_number(high)}"
        elif high == np.inf:
            yield f"{name} > {_format_number(low)}"
        else:
            yield f"{_format_number(low)} < {name} ≤ {_format_number(high)}"


def _format_number(value: float) -> str:
    """Format a number with thousands separators and up to two decimals, without trailing zeros."""
    return f"{value:,.2f}".rstrip("0").rstrip(".")
