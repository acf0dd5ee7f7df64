"""Draws and lists the changes between two periods."""

import polars as pl

from delicious_assets.mining.cohorts.charts import cohort_bars
from delicious_assets.mining.periods.comparison import PeriodComparison
from delicious_assets.mining.periods.wording import IS_ADOPTED, IS_CHANGED
from delicious_assets.views.axes import Axis
from delicious_assets.views.charts import bars, layer
from delicious_assets.views.colours import BLUE, GREEN, GREY, INK, PINK, RED, SKY, colour_encoding
from delicious_assets.views.exhibits import MAX_ROWS, Chart, Listing, figure, listing, with_total
from delicious_assets.views.widths import make_labels_unique, truncate_to_width
from delicious_assets.views.words import isolate_bidi

_TAGS_DRAWN = 12
_POINTS = "Points of share"
_CAUSES = {
    "within": ("Changed taste", BLUE),
    "between": ("Posted more or less", SKY),
    "newcomers": ("Newcomers", RED),
    "returning": ("Came back", PINK),
    "exit": ("Left", GREY),
}
_GROUPS = {
    "continuing": "Posted in both periods",
    "newcomers": "Newcomers",
    "returning": "Older users who came back",
    "departed": "Posted only in the earlier period",
}
# These are in pixels.
_LABEL_WIDTH, _LABEL_FONT, _ROW_HEIGHT = 110, 11, 24


@figure(
    "The largest changes",
    "The change in the percentage of posts that have the tag, with its 95% interval. A new tag may name "
    "something that was posted all along, and may take posts from the tag that was used for it before.",
)
def largest_changes(comparison: PeriodComparison) -> list[Chart]:
    """Draw the established tags that changed most, and the new tags with the most posts, on one scale."""
    panels = {"Tags already in use": IS_CHANGED, "New vocabulary": IS_ADOPTED}
    in_points = comparison.tags.with_columns(pl.col("change", "low", "high") * 100)
    drawn = {title: in_points.filter(is_drawn).head(_TAGS_DRAWN) for title, is_drawn in panels.items()}
    ends = [0, *(end for rows in drawn.values() for end in (*rows["low"], *rows["high"]) if end is not None)]
    direction = pl.when(pl.col("change") > 0).then(pl.lit("Gained")).otherwise(pl.lit("Lost"))
    return [
        panel
        for title, rows in drawn.items()
        for panel in bars(
            rows.sort("change", descending=True, maintain_order=True).select(
                pl.col("low", "high").fill_null(pl.col("change")),
                label=pl.col("tag").map_elements(isolate_bidi, pl.String),
                value="change",
                series=pl.when("is_new").then(pl.lit("New")).otherwise(direction),
            ),
            Axis(_POINTS, domain=(min(ends), max(ends) + 0.15 * (max(ends) - min(ends)))),
            title=title,
            colours={"Gained": BLUE, "Lost": RED, "New": GREEN},
        )
    ]


@figure(
    "Who changed each tag",
    "The parts add up to the change, which is the dot. The blue parts are from users of both periods.",
    columns=1,
)
def causes_of_changes(comparison: PeriodComparison) -> list[Chart]:
    """Draw the parts of the largest changes in established tags as stacked bars."""
    tags = (
        comparison.tags.filter(IS_CHANGED)
        .head(_TAGS_DRAWN)
        .sort("change", descending=True, maintain_order=True)
    )
    if tags.is_empty():
        return []
    labels = list(
        make_labels_unique(
            truncate_to_width(isolate_bidi(tag), _LABEL_WIDTH, _LABEL_FONT) for tag in tags["tag"]
        )
    )
    tags = tags.with_columns(label=pl.Series(labels), returning=pl.col("entry") - pl.col("newcomers"))
    parts = pl.concat(
        tags.select("label", series=pl.lit(name), value=100 * pl.col(cause), place=place)
        for place, (cause, (name, _)) in enumerate(_CAUSES.items())
    )
    x = {"field": "value", "type": "quantitative", "title": _POINTS, "axis": {"tickCount": 7}}
    y = {"field": "label", "type": "nominal", "scale": {"domain": labels}, "title": None}
    colours = dict(_CAUSES.values())
    tooltip = [{"field": "series", "title": "Cause"}, {"field": "value", "title": _POINTS, "format": ".2f"}]
    layers = [
        layer(
            parts,
            {"type": "bar"},
            x=x,
            y=y,
            color=colour_encoding(list(colours), colours),
            order={"field": "place"},
            tooltip=tooltip,
        ),
        layer(
            tags.select("label", value=100 * pl.col("change")),
            {"type": "circle", "color": INK, "opacity": 1, "size": 50},
            x=x,
            y=y,
        ),
    ]
    return [{"layer": layers, "height": _ROW_HEIGHT * len(tags), "title": ""}]


@listing("Who posted", "A newcomer had never posted by the end of the earlier period.")
def user_groups(comparison: PeriodComparison) -> pl.DataFrame:
    """List the users and posts of those who stayed, came and left."""
    return comparison.users.select(
        pl.col("group").replace(_GROUPS).alias("Who"),
        pl.col("users").alias("Users"),
        pl.col("posts_before").alias(f"Posts in {comparison.earlier.label}"),
        pl.col("posts_after").alias(f"Posts in {comparison.later.label}"),
    )


@figure(
    "Who wrote the posts",
    "A user joins with their first post in the study. The darkest part is by the oldest users.",
)
def cohorts_of_periods(comparison: PeriodComparison) -> list[Chart]:
    """Draw both periods' posts by their authors' cohort."""
    return [cohort_bars(comparison.cohorts)]


def change_listing(noun: str) -> Listing:
    """Return the listing of the changes of tags, topics or sites."""

    def changes_of(comparison: PeriodComparison) -> pl.DataFrame:
        """List the changes beyond chance, then the new items, and then the other largest changes."""
        changes: pl.DataFrame | None = getattr(comparison, f"{noun}s")
        if changes is None:
            return pl.DataFrame()
        verdict = (
            pl.when(IS_CHANGED)
            .then(pl.when(pl.col("change") > 0).then(pl.lit("gained")).otherwise(pl.lit("lost")))
            .when("is_new")
            .then(pl.lit("new"))
        )
        headings = {
            "share_before": f"{comparison.earlier.name}, %",
            "share_after": f"{comparison.later.name}, %",
            **({"share_without_new_tags": "Without new tags, %"} if noun == "topic" else {}),
            **{name: name.title() for name in ("change", "low", "high", "within", "between", "turnover")},
        }
        ranked = changes.sort(IS_CHANGED.fill_null(False), IS_ADOPTED, descending=True, maintain_order=True)
        rows = ranked.head(MAX_ROWS).select(
            pl.col("name" if noun == "topic" else noun).alias(noun.title()),
            verdict.alias("Finding"),
            *((100 * pl.col(column)).round(2).alias(heading) for column, heading in headings.items()),
            q=pl.col("q_value").clip(1e-300),
        )
        return with_total(rows, len(changes)).head(len(changes))

    changes_of.__name__ = f"{noun}_changes"
    return Listing(
        changes_of,
        f"Shares of the posts, by {noun}",
        "The change, its 95% interval and its three parts are in percentage points. q is the false discovery "
        "rate at which the change is found.",
    )
