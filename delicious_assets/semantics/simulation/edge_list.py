"""The reader for a user's own substrate, given as an edge list file."""

from pathlib import Path

import polars as pl

from delicious_assets.errors import InputError
from delicious_assets.semantics.simulation.substrates import Substrate

MAX_BYTES = 1 << 30
_HEADERS = (("source", "target"), ("from", "to"), ("tag_a", "tag_b"), ("node_a", "node_b"))


def read_edge_list(path: Path) -> Substrate:
    """Read an undirected graph from UTF-8 lines of two node names, split by tab, comma, semicolon or space.

    Further columns, and lines that start with "# ", are ignored. A first line that names the columns
    source and target, from and to, tag_a and tag_b, or node_a and node_b picks those columns.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: an edge list may hold at most {MAX_BYTES >> 20} MB.")
        rows = _read_rows(path)
    except (OSError, UnicodeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path}: cannot be read as an edge list: {str(error).splitlines()[0]}") from error
    if rows.width < 2:
        raise InputError(f"{path}: an edge list needs two node names a line, split by tab, comma or space.")

    first_row = [str(cell).lower() for cell in rows.row(0)]
    header = next((pair for pair in _HEADERS if set(pair) <= set(first_row)), None)
    edges = rows[1:, [first_row.index(name) for name in header]] if header else rows[:, :2]
    edges = edges.filter(pl.any_horizontal(pl.all().is_not_null()))
    if edges.is_empty() or any(edges.null_count().row(0)):
        raise InputError(f"{path}: an edge list needs at least one edge, and two node names on every line.")
    a, b = edges.get_columns()
    # `encode_in_order` gives the same codes, but raises peak memory by 30% to 60%.
    names = pl.concat([a, b]).unique().sort()
    codes = (names.search_sorted(end).to_numpy() for end in (a, b))
    return Substrate.from_edges(len(names), *codes, names=names)


def _read_rows(path: Path) -> pl.DataFrame:
    """Read a delimited file as trimmed text columns, guessing the separator from its first line of data."""
    with path.open(encoding="utf-8-sig") as lines:
        first_line = next((line for line in lines if line.strip() and not line.startswith("# ")), "")
    return pl.read_csv(
        path,
        separator=next((separator for separator in "\t,;" if separator in first_line), " "),
        has_header=False,
        infer_schema=False,
        comment_prefix="# ",
        truncate_ragged_lines=True,
        glob=False,
    ).select(pl.all().str.strip_chars().replace("", None))
