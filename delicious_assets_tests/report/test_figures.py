import json
from itertools import combinations
from xml.etree import ElementTree

import polars as pl
import pytest
import vl_convert
from hypothesis import given
from hypothesis import strategies as st

from delicious_assets.compute.engine import sql
from delicious_assets.semantics.measures.figures import distinct_labels
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.views import pictures, rendering, widths
from delicious_assets.views.axes import log_axis
from delicious_assets.views.charts import plot, thin_log_points
from delicious_assets.views.sections import figures
from delicious_assets.views.table_view import listing_view
from delicious_assets.views.words import percent, quoted, superscript_exponents
from delicious_assets_tests.studies import delicious

PAPERS = {"s4_walk_growth": "S4", "s5_scale_free": "S5", "s6_fixed_length": "S6", "s7_random_graph": "S7"}


def texts(figure, panels):
    svg = ElementTree.fromstring(rendering.image(figure, panels, "svg"))
    return [element.text for element in svg.iterfind(".//{*}text")]


def panels_of(name, study, **changed):
    return figures()[name].of({table: study.rows(table) for table in figures()[name].tables} | changed)


def points(panel, mark):
    return [
        row for layer in panel["layer"] if layer["mark"]["type"] == mark for row in layer["data"]["values"]
    ]


@pytest.mark.parametrize("name", figures())
def test_every_figure_draws_with_labelled_axes(name, built):
    # The study's one scenario stands in for the paper's, which are too large for a test.
    scenarios = sql(f"SELECT * REPLACE ('{PAPERS.get(name)}' AS figure) FROM t", t=built.rows("scenarios"))
    # Synthetic tags have one spelling each.
    pairs = sql("SELECT 0.8::DOUBLE AS similarity, 0.1::DOUBLE AS control_similarity")
    panels = panels_of(name, built, scenarios=scenarios, tag_look_alikes=pairs)
    assert panels
    assert name not in CATALOGUE
    json.dumps(panels, allow_nan=False)
    drawn = texts(figures()[name], panels)
    assert len(drawn) > 3
    for panel in panels:
        encoding = panel["layer"][0]["encoding"] | panel.get("encoding", {})
        assert "width" in panel or encoding["x"]["title"] in drawn
        # Every series is named in the image, by a legend or by its own bar's label.
        series = encoding.get("color", {}).get("scale") or {"domain": []}
        assert len(series["domain"]) < 2 or set(series["domain"]) <= set(drawn)


@pytest.mark.parametrize("form", rendering.FORMATS)
@pytest.mark.parametrize("name", ["tag_cloud", "ring_activity", "s1_vocabulary_growth"])
def test_emoji_are_exported_whole(name, form, awkward_tables):
    panels = figures()[name].of(awkward_tables)
    assert "🦀" in json.dumps(panels, ensure_ascii=False)
    opening = {"svg": b"<svg", "pdf": b"%PDF", "png": b"\x89PNG"}[form]
    assert rendering.image(figures()[name], panels, form).startswith(opening)


def test_a_figure_that_cannot_be_drawn_is_named_and_the_rest_are_written(built, tmp_path, monkeypatch):
    def convert(whole, **_):
        if "Posts that count" in json.dumps(whole):
            raise ValueError("Conversion failed\n    at somewhere")
        return "<svg/>"

    monkeypatch.setattr(vl_convert, "vegalite_to_svg", convert)
    result = delicious("export", "figures", "--study", built.folder, "-o", tmp_path)
    assert result.exit_code == 2
    assert "tag_cloud cannot be drawn as svg. Conversion failed. The other figures" in result.stderr
    assert {"activity_by_month", "theory"} < {file.stem for file in tmp_path.iterdir()}
    assert not list(tmp_path.glob("*tag_cloud*"))


@given(st.text(st.sampled_from("aW 🦀שׁ\u0301")), st.integers(20, 200))
def test_a_fitted_label_is_within_its_room_and_closes_its_isolate(text, room):
    label = widths.truncate_to_width(quoted(text), room, 11)
    assert widths.width(label, 11) <= room + 1e-9
    assert label.count("\u2068") == label.count("\u2069")


def test_the_paper_s_figures_are_absent_unless_simulated(built):
    assert not any(panels_of(name, built) for name in PAPERS)


def test_the_growth_curve_ends_at_the_network_s_size(built):
    network, posts, vocabulary = built.sql(
        "SELECT network, s.posts, vocabulary FROM network_summary s "
        "JOIN focus_tags USING (network) WHERE rank = 1"
    ).row(0)
    (panel,) = panels_of("s1_vocabulary_growth", built)
    own = [(p["x"], p["y"]) for p in points(panel, "line") if p["series"] == quoted(network[4:])]
    assert max(own) == (posts, vocabulary)


def test_the_drawn_tree_has_every_node_and_threshold(built):
    nodes, drawn = (
        built.table("popularity_tree"),
        texts(figures()["decision_tree"], panels_of("decision_tree", built)),
    )
    assert drawn.count("Popular") + drawn.count("Not popular") == nodes["is_leaf"].sum() > 1
    assert sum(text.startswith(("≤", ">")) for text in drawn if text) == len(nodes) - 1


def test_the_drawn_tree_keeps_its_boxes_apart_and_the_lower_values_to_the_left(built):
    (panel,) = panels_of("decision_tree", built)
    boxes = points(panel, "rect")
    for one, other in combinations(boxes, 2):
        if one["depth"] == other["depth"]:
            assert one["x2"] < other["x1"]
    for box in boxes[1:]:
        assert (box["x"] < box["parent_x"]) == ("≤" in box["condition"])
    assert 0 < min(box["x1"] for box in boxes) < max(box["x2"] for box in boxes) < panel["width"]


def test_an_image_holds_no_unseen_points():
    panels = plot(log_axis("x"), log_axis("y"), line=pl.DataFrame({"x": range(1, 50), "y": range(1, 50)}))
    assert len(points(panels[0], "circle")) == 49
    assert b"mark-symbol" not in rendering.image(figures()["theory"], panels, "svg")


def test_hostile_tags_are_drawn_as_themselves():
    tags = [
        "<script>",
        "$x$",
        "a|b",
        "=1+1",
        "'\"\\",
        "datum.x",
        "__proto__",
        "constructor",
        "日本語",
        "a.b[0]",
    ]
    cloud = pictures.cloud(pl.DataFrame({"tag": [*tags, "nul\x00"], "posts": range(1, len(tags) + 2)}))
    assert set(texts(figures()["tag_cloud"], [cloud])) >= {*tags, "nul\ufffd"}
    for tag in tags:
        lines = pl.DataFrame({"x": range(1, 5), "y": range(1, 5), "series": [quoted(tag), "other"] * 2})
        panels = plot(log_axis("x"), log_axis("y"), title=quoted(tag), line=lines)
        assert texts(figures()["tag_cloud"], panels).count(quoted(tag)) == 2


def test_thinning_bounds_a_million_points_and_keeps_an_outlier():
    crowd = """SELECT 'users' AS series, i AS x, 1 + hash(i) % 100 AS y FROM range(1, 1_000_000) t(i)
        UNION ALL SELECT 'users', 5, 1_000_000"""
    kept = thin_log_points(sql(crowd))
    assert len(kept) < 5_000
    assert ("users", 5, 1_000_000) in kept.rows()


def test_long_tags_with_one_beginning_keep_distinct_labels():
    assert len(set(distinct_labels([f"tag:{'a' * 50}{end}" for end in "xy"]).values())) == 2


@given(st.text())
def test_quoted_text_is_short_and_cannot_reorder_its_sentence(text):
    shown = quoted(text)
    assert len(shown) <= 64
    assert shown.count("\u2068") == shown.count("\u2069") <= 1
    assert not set(shown) & set("\x1b\n\u202e\u2066\u2067")


def test_a_percentage_never_rounds_to_none_or_all():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == [
        "0%",
        "under 1%",
        "50%",
        "over 99%",
        "100%",
    ]


def test_only_whole_exponents_are_raised():
    assert superscript_exponents("P(l) ~ l^-3 from l = 4") == "P(l) ~ 1/l³ from l = 4"
    assert superscript_exponents("l^-12.5") == "l^-12.5"


def test_a_column_shows_three_decimals_unless_it_was_rounded_to_fewer():
    view = listing_view(pl.DataFrame({"f1": [1 / 3, 1e-5], "expected": [1234.5, -2.0], "slope": [0.25, 1.0]}))
    assert [[value.text for (value,) in column.cells] for column in view.columns] == [
        ["0.333", "1.0e−05"],
        ["1,234.5", "−2.0"],
        ["0.25", "1.00"],
    ]


@pytest.mark.parametrize(
    ("url", "is_link"),
    [
        ("https://example.org/a?b=1", True),
        ("HTTP://example.org/日本", True),
        ("javascript:alert(1)//https://example.org", False),
        (" https://example.org", False),
        ("data:text/html,x", False),
        ("//example.org", False),
        ("289", False),
    ],
)
def test_only_web_addresses_become_links(url, is_link):
    (column,) = listing_view(pl.DataFrame({"Bookmark": [{"text": "title", "url": url}]})).columns
    ((value,),) = column.cells
    assert (value.text, value.href) == ("title", url if is_link else "")
