"""Charts without axes: the tag cloud, the drawn tree and the map of a tag's neighbourhood."""

import math
from typing import Any

import polars as pl

from delicious_assets.views import widths
from delicious_assets.views.charts import layer
from delicious_assets.views.colours import BLUE, GREY, INK, MUTED, colour
from delicious_assets.views.exhibits import Chart
from delicious_assets.views.words import isolated, percent

OTHER_TOPICS = "other topics"

# In pixels.
_CLOUD_WIDTH, _WORD_GAP, _LINE_GAP = 520, 12, 2
_SMALLEST_FONT, _LARGEST_FONT, _WORD_EMS = 14, 42, 13
_BOX, _NODE_SPACING, _LEVEL_SPACING, _STEM = (128, 42), 138, 96, 14
_MAP, _MAP_MARGINS, _MAP_FONT = (680, 480), (50, 25), 11.5
# How far letters hang below their line, as a share of their size.
_DESCENT = 0.25
_COUNTS = ("posts", "users", "popular")


def cloud(tags: pl.DataFrame, counted: str = "Posts") -> Chart:
    """Tags (tag, posts) in centred lines, in alphabetical order, sized by the square root of their posts."""
    low, high = math.sqrt(min(tags["posts"])), math.sqrt(max(tags["posts"]))
    lines: list[list[dict[str, Any]]] = [[]]
    for tag, posts in tags.sort("tag").select("tag", "posts").rows():
        weight = (math.sqrt(posts) - low) / (high - low) if high > low else 0.5
        size = _SMALLEST_FONT + weight * (_LARGEST_FONT - _SMALLEST_FONT)
        label = widths.fitted(isolated(tag), min(_WORD_EMS * size, _CLOUD_WIDTH - _WORD_GAP), size)
        word = {"tag": isolated(tag), "label": label, "posts": posts, "size": size}
        word |= {
            "width": widths.width(label, size) + _WORD_GAP,
            "shade": BLUE if weight > 0.3 else MUTED,
        }
        if lines[-1] and sum(other["width"] for other in [*lines[-1], word]) > _CLOUD_WIDTH:
            lines.append([])
        lines[-1].append(word)
    y = 0.0
    for line in lines:
        x = (_CLOUD_WIDTH - sum(word["width"] for word in line)) / 2
        tallest = max(word["size"] for word in line)
        y += tallest + _LINE_GAP
        for word in line:
            word |= {"x": x + word["width"] / 2, "y": y}
            x += word["width"]
        y += _DESCENT * tallest
    words = layer(
        pl.DataFrame([word for line in lines for word in line]),
        {"type": "text", "baseline": "alphabetic"},
        **_pixels("x", "y", "size"),
        text={"field": "label"},
        color={"field": "shade", "type": "nominal", "scale": None},
        tooltip=_tooltip(tag="Tag", posts=counted),
    )
    return {
        "layer": [words],
        "width": _CLOUD_WIDTH,
        "height": round(y) + 12,
        "usermeta": {"points": len(tags)},
    }


def tree(nodes: pl.DataFrame) -> Chart:
    """The rows of `popularity_tree`, from the root down, each parent midway between its children."""
    import igraph

    graph = igraph.Graph(n=len(nodes), edges=nodes.select("parent", "node").drop_nulls().rows())
    places = [place for place, _ in graph.layout_reingold_tilford(root=[0])]
    across = {node: (place - min(places) + 0.5) * _NODE_SPACING for node, place in enumerate(places)}
    (width, height), x, y = _BOX, pl.col("x"), pl.col("y")
    answer = pl.when("is_popular").then(pl.lit("Popular")).otherwise(pl.lit("Not popular"))
    placed = nodes.with_columns(
        x=pl.col("node").replace_strict(across),
        y=pl.col("depth") * _LEVEL_SPACING + height / 2,
        parent_x=pl.col("parent").replace_strict(across),
        heading=pl.when("is_leaf").then(answer).otherwise(pl.col("feature").str.replace("_", " ") + "?"),
        tally=pl.Series(f"{percent(p / n)} of {n:,}" for n, p in nodes.select("users", "popular").rows()),
        shade=pl.col("is_popular").replace_strict({True: "#b9ddf3", False: "#e9ebee"}, default="white"),
    ).with_columns(x1=x - width / 2, x2=x + width / 2, y1=y - height / 2, y2=y + height / 2)
    branches = placed.drop_nulls("parent").with_columns(
        fork=y - _LEVEL_SPACING + height / 2 + _STEM,
        start=y - _LEVEL_SPACING,
        label=pl.col("condition").str.extract("([≤>].*)"),
    )
    rule = {"type": "rule", "color": GREY}
    layers = [
        layer(branches, rule, **_pixels(x="parent_x", y="start", y2="fork")),
        layer(branches, rule, **_pixels(x="parent_x", x2="x", y="fork")),
        layer(branches, rule, **_pixels("x", y="fork", y2="y1")),
        layer(
            placed,
            {"type": "rect", "cornerRadius": 6, "stroke": GREY},
            **_pixels("x2", "y2", x="x1", y="y1"),
            fill={"field": "shade", "type": "nominal", "scale": None},
        ),
    ]
    hover = _tooltip(rule="Rule", users="Users", popular="Popular")
    texts: list[tuple[pl.DataFrame, str, dict[str, Any]]] = [
        (placed, "heading", {"dy": -8, "fontWeight": "bold", "fontSize": 12}),
        (placed, "tally", {"dy": 9}),
        (branches, "label", {"dy": -height, "dx": 5, "align": "left"}),
    ]
    for rows, field, mark in texts:
        layers.append(
            layer(rows, {"type": "text", **mark}, **_pixels("x", "y"), text={"field": field}, tooltip=hover)
        )
    return {"layer": layers, "width": max(across.values()) + _NODE_SPACING / 2, "height": max(placed["y2"])}


def neighbourhood(tags: pl.DataFrame, ties: pl.DataFrame, *, title: str) -> Chart:
    """Tags (tag, posts, series, x, y), the most used first, and their ties (x_a, y_a, x_b, y_b)."""
    (width, height), (left, top) = _MAP, _MAP_MARGINS
    xs, ys = pl.col("^x.*$"), pl.col("^y.*$")
    # From the unit square to pixels, which count downwards.
    spread = (xs * (width - 2 * left) + left, ys * (2 * top - height) + height - top)
    dots = tags.with_columns(
        *spread,
        size=50 + 600 * pl.col("posts") / pl.col("posts").max(),
        tag=pl.Series(map(isolated, tags["tag"])),
    )
    topics = sorted(dots["series"].unique(maintain_order=True), key=lambda topic: topic == OTHER_TOPICS)
    shades = colour(topics, {OTHER_TOPICS: GREY}, room=width)
    hover = _tooltip(tag="Tag", series="Topic", posts="Shared posts")
    layers = [
        layer(
            ties.select(*spread),
            {"type": "rule", "color": "#d5d9de"},
            **_pixels(x="x_a", y="y_a", x2="x_b", y2="y_b"),
        ),
        layer(
            dots,
            {"type": "circle", "opacity": 0.9, "stroke": "white"},
            **_pixels("x", "y", "size"),
            color=shades,
            tooltip=hover,
        ),
        layer(
            _labels(dots, tags["tag"].to_list()),
            {"type": "text", "fontSize": _MAP_FONT, "color": INK},
            **_pixels("x", "y"),
            text={"field": "label"},
            tooltip=hover,
        ),
    ]
    return {
        "layer": layers,
        "width": width,
        "height": height,
        "title": title,
        "usermeta": {"points": len(tags)},
    }


def _labels(dots: pl.DataFrame, tags: list[str]) -> pl.DataFrame:
    """Each label at the first side of its dot that is free. One with no free side shows only on hover."""
    rows = dots.to_dicts()
    radii = [math.sqrt(dot["size"]) / 2 for dot in rows]
    # Boxes, each as its centre, half its width and half its height.
    taken = [(dot["x"], dot["y"], radius - 1, radius - 1) for dot, radius in zip(rows, radii, strict=True)]
    placed = []
    for dot, tag, radius in zip(rows, tags, radii, strict=True):
        label, gap = widths.fitted(isolated(tag), _WORD_EMS * _MAP_FONT, _MAP_FONT), radius + 2
        w, h = widths.width(label, _MAP_FONT) / 2, 0.6 * _MAP_FONT
        for dx, dy in [(0, -gap - h), (0, gap + h), (gap + w, 0), (-gap - w, 0)]:
            x, y = dot["x"] + dx, dot["y"] + dy
            is_free = all(abs(x - x0) > w + w0 or abs(y - y0) > h + h0 for x0, y0, w0, h0 in taken)
            if is_free and w <= x <= _MAP[0] - w:
                taken.append((x, y, w + 2, h))
                placed.append(dot | {"x": x, "y": y, "label": label})
                break
    return pl.DataFrame(placed)


def _pixels(*same: str, **fields: str) -> dict[str, Any]:
    """Channels that take a field's value as it is, from the top left corner."""
    return {
        channel: {"field": field} | ({} if channel.endswith("2") else {"type": "quantitative", "scale": None})
        for channel, field in (dict(zip(same, same, strict=True)) | fields).items()
    }


def _tooltip(**titles: str) -> list[dict[str, Any]]:
    count = {"type": "quantitative", "format": ","}
    return [{"field": f, "title": title} | (count if f in _COUNTS else {}) for f, title in titles.items()]
