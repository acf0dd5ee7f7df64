from xml.etree import ElementTree

import polars as pl

from delicious_assets.views.graphml import Graph

TAGS = [
    "<script>",
    "a&b",
    '"q"',
    "]]>",
    "it's",
    "שלום",
    "日本語",
    "😀",
    "007",
    "bell\x07",
    "bell\x00",
    "\uffff",
]


def read(path):
    """Each node's and each edge's attributes, by a parser other than the writer's."""
    root = ElementTree.parse(path).getroot()
    names = {key.get("id"): key.get("attr.name") for key in root.findall("{*}key")}

    def items(kind):
        found = root.findall(f".//{{*}}{kind}")
        return [item.attrib | {names[data.get("key")]: data.text for data in item} for item in found]

    return items("node"), items("edge")


def test_any_tag_comes_back_as_text(tmp_path):
    nodes = pl.DataFrame({"network": "n", "node": TAGS, "knn": [None, *range(1, 12)], "is_focus": False})
    edges = pl.DataFrame({"tag_a": TAGS[:-1], "tag_b": TAGS[1:], "weight": range(1, 12)})
    Graph(edges, nodes.drop("network")).write(tmp_path / "é.graphml")

    nodes, edges = read(tmp_path / "é.graphml")
    shown, label = [*TAGS[:9], "bell\ufffd", "bell\ufffd", "\ufffd"], {n["id"]: n["label"] for n in nodes}
    found = {int(edge["weight"]): {label[edge["source"]], label[edge["target"]]} for edge in edges}
    assert found == {n + 1: set(shown[n : n + 2]) for n in range(11)}
    assert len(nodes) == 12
    assert [node["label"] for node in nodes if "knn" not in node] == ["<script>"]


def test_a_network_without_edges(tmp_path):
    edges = pl.DataFrame(schema={"tag_a": pl.String, "tag_b": pl.String, "weight": pl.Int64})
    Graph(edges, pl.DataFrame({"node": ["alone"]})).write(tmp_path / "g.graphml")
    assert read(tmp_path / "g.graphml") == ([{"id": "n0", "label": "alone"}], [])
