"""Any graph as GraphML, for Gephi and the like."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl
import polars.selectors as cs

from delicious_assets.compute.engine import Rows, collect

# XML 1.0 cannot hold these, even escaped.
_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"


@dataclass(frozen=True)
class Graph:
    """What an analysis's `graphs.py` gives for each name that `delicious export` should know."""

    edges: Rows
    """The first two columns are the ends."""
    nodes: Rows
    """The first column is the name, which becomes the `label` that Gephi shows."""
    is_directed: bool = False

    def write(self, path: Path) -> None:
        """Further columns become attributes, and nulls are left out. What XML forbids becomes U+FFFD."""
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
    return rows.with_columns(
        cs.string().str.replace_all(_NOT_XML, "\ufffd").fill_null(""),
        cs.numeric().cast(pl.Float64).fill_null(float("nan")),
        cs.datetime().dt.to_string("iso:strict").fill_null(""),
    ).to_dict(as_series=False)
