"""Writes a graph as GraphML, for tools such as Gephi."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl
import polars.selectors as cs

from delicious_assets.compute.engine import Rows, collect

# XML 1.0 cannot hold these, even escaped.
_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"


@dataclass(frozen=True)
class Graph:
    """A graph that `delicious export` can write. An analysis's `graphs.py` returns these by name."""

    edges: Rows
    """The first two columns name the nodes that an edge joins."""
    nodes: Rows
    """The first column is the name, which becomes the `label` that Gephi shows."""
    is_directed: bool = False

    def write(self, path: Path) -> None:
        """Write the graph as GraphML. Further columns become attributes, and nulls are left out."""
        import igraph

        nodes, edges = collect(self.nodes), collect(self.edges)
        nodes, edges = nodes.sort(nodes.columns[0]), edges.sort(edges.columns[:2])
        names = nodes.to_series()
        ends = [
            edges[end].replace_strict(names, range(len(names)), return_dtype=pl.Int64)
            for end in edges.columns[:2]
        ]
        graph = igraph.Graph(
            n=len(names),
            edges=pl.DataFrame(ends).to_numpy(),
            directed=self.is_directed,
            vertex_attrs=_attributes(nodes.rename({names.name: "label"})),
            edge_attrs=_attributes(edges.drop(edges.columns[:2])),
        )
        with path.open("wb") as file:
            graph.write_graphml(file)


def _attributes(rows: pl.DataFrame) -> dict[str, list[object]]:
    """Convert columns to lists that igraph can write. Characters that XML forbids become U+FFFD."""
    return rows.with_columns(
        cs.string().str.replace_all(_NOT_XML, "\ufffd").fill_null(""),
        cs.numeric().cast(pl.Float64).fill_null(float("nan")),
        cs.datetime().dt.to_string("iso:strict").fill_null(""),
    ).to_dict(as_series=False)
