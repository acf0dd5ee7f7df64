"""Lists the headline measures of two studies side by side."""

import numpy as np
import polars as pl

from delicious_assets.compute.engine import sql
from delicious_assets.report.comparison.side import Side
from delicious_assets.views.exhibits import listing
from delicious_assets.views.words import month_name, percent

# Each heading has a table, and a query that gives its one value as text.
_RESULTS = {
    "Exponent of tags' posts": (
        "distribution_fits",
        """SELECT format('{:.2f}', exponent) || if(is_power_law, '', ' (no power law)')
           FROM t WHERE quantity = 'tags' AND method = 'mle'""",
    ),
    "Modularity of topics": ("topics", "SELECT format('{:.2f}', max(modularity)) FROM t"),
    "Modularity of users": (
        "community_summary",
        """SELECT if(has_communities, format('{:.2f} by {}; rewired {:.2f}', modularity, graph,
           rewired_modularity), 'no communities') FROM t""",
    ),
    "Surges of tags": ("tag_bursts", "SELECT format('{:,}', count(*)) FROM t"),
    "New tags that caught on": ("new_tags", "SELECT format('{:,}', count(*)) FROM t"),
    "Rings to review": ("collusion_rings", "SELECT format('{:,}', count(*)) FROM t"),
}


@listing("Size", "A post is one user's save of one bookmark, or a message without a link.")
def sizes(*sides: Side) -> pl.DataFrame:
    """List each study's first and last month and its numbers of posts, users, bookmarks, tags and follows."""
    return _side_by_side({side.label: _size_measures(side) for side in sides})


@listing(
    "Habits",
    "A larger study has more tags, so both are also counted in random samples of the smaller one's size. The "
    "share of bookmarks with several savers grows with size too.",
)
def habits(*sides: Side) -> pl.DataFrame:
    """List each study's measures of posting, tagging and following, with tags counted at an equal size."""
    posts = min(side.total("posts_per_user") for side in sides)
    return _side_by_side({side.label: _habit_measures(side, posts) for side in sides})


@listing(
    "Results of the analyses",
    "Each study's own, under its own settings; a larger study has more to find. Not built means that "
    "a run has yet to compute it from the present posts.",
)
def results(*sides: Side) -> pl.DataFrame:
    """List the headline result of each analysis for both studies."""
    return _side_by_side(
        {s.label: {name: _headline_result(s, *source) for name, source in _RESULTS.items()} for s in sides}
    )


def _size_measures(side: Side) -> dict[str, str | None]:
    """Return one study's first and last month and its counts, as text by heading."""
    first, last = sql("SELECT min(month), max(month) FROM t", t=side.posts).pl().row(0)
    counts = {
        "Posts": side.total("posts_per_user"),
        "Users who posted": side.count("posts_per_user"),
        "Bookmarks": side.count("savers"),
        "Tags": side.count("tags"),
        "Follows": sql("SELECT count(*) FROM t", t=side.follows).value(),
    }
    months: dict[str, str | None] = {"First month": month_name(first), "Last month": month_name(last)}
    return months | {name: f"{count:,}" for name, count in counts.items()}


def _habit_measures(side: Side, sample: int) -> dict[str, str | None]:
    """Return one study's measures of user behaviour, as text by heading.

    Distinct tags are those expected in a sample of `sample` posts. A measure that is undefined is None.
    """
    posts_per_user = np.repeat(*side.histograms["posts_per_user"].to_numpy().T)
    posts, tagged, graph = int(posts_per_user.sum()), side.count("tags_per_post"), side.coverage.graph()
    follows = sql("SELECT count(*) FROM t", t=graph).value()
    busiest = posts_per_user[len(posts_per_user) - len(posts_per_user) // 10 :]
    bookmarks = side.count("savers")
    shared = int(side.histograms["savers"].filter(pl.col("x") > 1)["count"].sum())
    reciprocated = sql(
        "SELECT count(*) FROM t a SEMI JOIN t b ON a.fan_id = b.user_id AND a.user_id = b.fan_id",
        t=graph,
    ).value()
    return {
        "Posts of the median user": f"{np.median(posts_per_user):,.10g}",
        "Posts made by the busiest tenth of users": percent(busiest.sum() / posts) if len(busiest) else None,
        "Posts with a tag": percent(tagged / posts),
        "Tags of such a post, on average": f"{side.total('tags') / tagged:.1f}" if tagged else None,
        f"Distinct tags in {sample:,} posts": f"{side.expected_vocabulary(sample):,.0f}",
        "Bookmarks with several savers": percent(shared / bookmarks) if bookmarks else None,
        "Follows that are returned": percent(reciprocated / follows) if follows else None,
    }


def _headline_result(side: Side, table: str, query: str) -> str | None:
    """Return the one value of a query over a study's table, "not built" if it is not current, or None."""
    rows = side.table(table)
    return "not built" if rows is None else next(iter(sql(query, t=rows).pl().to_series()), None)


def _side_by_side(columns: dict[str, dict[str, str | None]]) -> pl.DataFrame:
    """Turn each study's measures into a frame with a `Measure` column and one column per study."""
    names = list(next(iter(columns.values())))
    values = {label: list(column.values()) for label, column in columns.items()}
    return pl.DataFrame({"Measure": names} | values, schema=dict.fromkeys(["Measure", *values], pl.String))
