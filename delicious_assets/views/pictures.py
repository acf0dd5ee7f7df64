"""Charts without axes: the tag cloud, the drawn tree and the map of a tag's neighbourhood."""

import math
from typing import Any

import polars as pl

from delicious_assets.views import widths
from delicious_assets.views.charts import layer
from delicious_assets.views.colours import BLUE, GREY, INK, MUTED, colour_encoding
from delicious_assets.views.exhibits import Chart
from delicious_assets.views.words import isolate_bidi, percent

OTHER_TOPICS = "other topics"

# These sizes are in pixels.
_CLOUD_WIDTH, _WORD_GAP, _LINE_GAP = 520, 12, 2
_SMALLEST_FONT, _LARGEST_FONT, _WORD_EMS = 14, 42, 13
_BOX, _NODE_SPACING, _LEVEL_SPACING, _STEM = (128, 42), 138, 96, 14
_MAP, _MAP_MARGINS, _MAP_FONT = (680, 480), (50, 25), 11.5
# Letters hang below their baseline by this fraction of their size.
_DESCENT = 0.25
_COUNT_FIELDS = ("posts", "users", "popular")


def cloud(tags: pl.DataFrame, counted: str = "Posts") -> Chart:
    """Return a tag cloud of (tag, posts), in alphabetical order and sized by the square root of the posts.

    `counted` is the tooltip's name for the posts.
    """
    low, high = math.sqrt(min(tags["posts"])), math.sqrt(max(tags["posts"]))
    lines: list[list[dict[str, Any]]] = [[]]
    for tag, posts in tags.sort("tag").select("tag", "posts").rows():
        weight = (math.sqrt(posts) - low) / (high - low) if high > low else 0.5
        size = _SMALLEST_FONT + weight * (_LARGEST_FONT - _SMALLEST_FONT)
        label = widths.truncate_to_width(
            isolate_bidi(tag), min(_WORD_EMS * size, _CLOUD_WIDTH - _WORD_GAP), size
        )
        word = {"tag": isolate_bidi(tag), "label": label, "posts": posts, "size": size}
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
        **_pixel_channels("x", "y", "size"),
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
    """Return a diagram of the decision tree in the rows of `popularity_tree`, in Reingold-Tilford layout."""
    import igraph

    graph = igraph.Graph(n=len(nodes), edges=nodes.select("parent", "node").drop_nulls().rows())
    offsets = [offset for offset, _ in graph.layout_reingold_tilford(root=[0])]
    x_of_node = {node: (offset - min(offsets) + 0.5) * _NODE_SPACING for node, offset in enumerate(offsets)}
    (width, height), x, y = _BOX, pl.col("x"), pl.col("y")
    answer = pl.when("is_popular").then(pl.lit("Popular")).otherwise(pl.lit("Not popular"))
    placed = nodes.with_columns(
        x=pl.col("node").replace_strict(x_of_node),
        y=pl.col("depth") * _LEVEL_SPACING + height / 2,
        parent_x=pl.col("parent").replace_strict(x_of_node),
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
        layer(branches, rule, **_pixel_channels(x="parent_x", y="start", y2="fork")),
        layer(branches, rule, **_pixel_channels(x="parent_x", x2="x", y="fork")),
        layer(branches, rule, **_pixel_channels("x", y="fork", y2="y1")),
        layer(
            placed,
            {"type": "rect", "cornerRadius": 6, "stroke": GREY},
            **_pixel_channels("x2", "y2", x="x1", y="y1"),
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
            layer(
                rows,
                {"type": "text", **mark},
                **_pixel_channels("x", "y"),
                text={"field": field},
                tooltip=hover,
            )
        )
    return {
        "layer": layers,
        "width": max(x_of_node.values()) + _NODE_SPACING / 2,
        "height": max(placed["y2"]),
    }


def neighbourhood(tags: pl.DataFrame, ties: pl.DataFrame, *, title: str) -> Chart:
    """Return a network map with a labelled dot for each tag and a line for each tie.

    `tags` has (tag, posts, series, x, y), the most used first, and may have each series' `colour`. `ties` has
    (x_a, y_a, x_b, y_b). Coordinates are in the unit square.
    """
    (width, height), (left, top) = _MAP, _MAP_MARGINS
    xs, ys = pl.col("^x.*$"), pl.col("^y.*$")
    # The y axis is flipped, because pixels count downwards.
    to_pixels = (xs * (width - 2 * left) + left, ys * (2 * top - height) + height - top)
    dots = tags.with_columns(
        *to_pixels,
        size=50 + 600 * pl.col("posts") / pl.col("posts").max(),
        tag=pl.Series(map(isolate_bidi, tags["tag"])),
    )
    topics = sorted(dots["series"].unique(maintain_order=True), key=lambda topic: topic == OTHER_TOPICS)
    given = dict(tags.select("series", "colour").rows()) if "colour" in tags.columns else {}
    colours = colour_encoding(topics, given, room=width)
    hover = _tooltip(tag="Tag", series="Topic", posts="Shared posts")
    layers = [
        layer(
            ties.select(*to_pixels),
            {"type": "rule", "color": "#d5d9de"},
            **_pixel_channels(x="x_a", y="y_a", x2="x_b", y2="y_b"),
        ),
        layer(
            dots,
            {"type": "circle", "opacity": 0.9, "stroke": "white"},
            **_pixel_channels("x", "y", "size"),
            color=colours,
            tooltip=hover,
        ),
        layer(
            _place_labels(dots, tags["tag"].to_list()),
            {"type": "text", "fontSize": _MAP_FONT, "color": INK},
            **_pixel_channels("x", "y"),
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


def _place_labels(dots: pl.DataFrame, tags: list[str]) -> pl.DataFrame:
    """Place each label on the first free side of its dot, and return the dots that got a label.

    The rows gain `label`, and their x and y become the label's. The other dots are named only on hover.
    """
    rows = dots.to_dicts()
    radii = [math.sqrt(dot["size"]) / 2 for dot in rows]
    # Each box is its centre's x and y, half its width and half its height.
    occupied = [(dot["x"], dot["y"], radius - 1, radius - 1) for dot, radius in zip(rows, radii, strict=True)]
    placed = []
    for dot, tag, radius in zip(rows, tags, radii, strict=True):
        label, gap = widths.truncate_to_width(isolate_bidi(tag), _WORD_EMS * _MAP_FONT, _MAP_FONT), radius + 2
        w, h = widths.width(label, _MAP_FONT) / 2, 0.6 * _MAP_FONT
        for dx, dy in [(0, -gap - h), (0, gap + h), (gap + w, 0), (-gap - w, 0)]:
            x, y = dot["x"] + dx, dot["y"] + dy
            is_free = all(abs(x - x0) > w + w0 or abs(y - y0) > h + h0 for x0, y0, w0, h0 in occupied)
            if is_free and w <= x <= _MAP[0] - w:
                occupied.append((x, y, w + 2, h))
                placed.append(dot | {"x": x, "y": y, "label": label})
                break
    return pl.DataFrame(placed)


def _pixel_channels(*channels: str, **fields: str) -> dict[str, Any]:
    """Return Vega-Lite channels that use a field's value unscaled, as pixels from the top left corner.

    A positional argument names both a channel and its field. A keyword maps a channel to a field.
    """
    return {
        channel: {"field": field} | ({} if channel.endswith("2") else {"type": "quantitative", "scale": None})
        for channel, field in (dict(zip(channels, channels, strict=True)) | fields).items()
    }


def _tooltip(**titles: str) -> list[dict[str, Any]]:
    """Return a Vega-Lite tooltip that shows each given field under its title."""
    count = {"type": "quantitative", "format": ","}
    return [
        {"field": f, "title": title} | (count if f in _COUNT_FIELDS else {}) for f, title in titles.items()
    ]
