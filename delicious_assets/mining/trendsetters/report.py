"""This is the report's section on users who save bookmarks early more often than chance predicts."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views.addresses import address
from delicious_assets.views.axes import log_axis
from delicious_assets.views.charts import plot, thin_log_points, with_series
from delicious_assets.views.colours import INK, RED
from delicious_assets.views.exhibits import (
    Chart,
    ReportSection,
    figure,
    finding,
    listing,
    top_rows,
    with_links,
)
from delicious_assets.views.headlines import Headline, count_doublings
from delicious_assets.views.words import count_phrase, quoted

# A user is called early at this false discovery rate.
_FDR = 0.05
_FINDS_SHOWN = 5
_USERS_MARKED = 10


def _significant_users(trendsetters: Query) -> Query:
    """Select the users who are significantly early at the report's false discovery rate, best first."""
    return sql(f"FROM t WHERE q_value <= {_FDR} ORDER BY rank, user_id", t=trendsetters)


@finding("These data cannot show who finds things early", analysis="trendsetters")
def early_users(trendsetters: Query) -> Iterator[str]:
    """Yield how many users are early beyond chance, who leads, and how many stay ahead of their peers."""
    tested = count_phrase(sql("SELECT count(*) FROM t", t=trendsetters).value(), "user")
    found = _significant_users(trendsetters).pl()
    if found.is_empty():
        yield f"Of the {tested} who saved a bookmark that caught on, none was early more often than chance."
        return
    first = found.row(0, named=True)
    against_chance = (
        f"Of the {tested} who saved a bookmark that caught on, {len(found):,} came early more often than "
        f"chance. The clearest is {quoted(first['user_id'])}, who was early to {first['early']:,.0f} of "
        f"{first['finds']:,} such bookmarks, where chance gives {first['expected']:,.0f}."
    )
    ahead = found.filter(pl.col("q_among_peers") <= _FDR).sort("z_among_peers", "user_id", descending=True)
    if ahead.is_empty():
        yield "Nobody was clearly earlier than others who posted in the same months."
        yield f"{against_chance} That may only mean that they joined before others."
        return
    user, early, expected = ahead["user_id"][0], ahead["early"].sum(), ahead["expected_among_peers"].sum()
    who = (
        f"{len(ahead):,} users, led by {quoted(user, 30)}, were"
        if len(ahead) > 1
        else f"{quoted(user, 30)} was"
    )
    yield Headline(
        f"{who} among the first to save a bookmark that caught on {early:,.0f} times, where others who "
        f"posted in the same months would have been {expected:,.0f} times.",
        effect=count_doublings(float(early), float(expected)),
        is_pattern=True,
        users=len(ahead),
        link=address("user", user),
        bars=[("Times among the first", float(early)), ("Expected", float(expected))],
    )
    yield against_chance


@listing(
    "The trendsetters",
    f"Users who were early to bookmarks that caught on, at a false discovery rate q of {_FDR:.0%} or less. A "
    "day's saves count as one, so a flood or an import proves nothing. Peers saved about as popular "
    "bookmarks in the same months.",
)
def leading_trendsetters(trendsetters: Query) -> pl.DataFrame:
    """List the users who are significantly early, with their observed and expected early saves."""
    return top_rows(
        """SELECT user_id AS "User", posts AS "Posts", finds AS "Caught on", round(early, 1) AS "Early",
            round(expected, 1) AS "By chance", round(z, 1) AS z, q_value AS q,
            round(expected_among_peers, 1) AS "As peers", q_among_peers AS "q among peers"
        FROM t ORDER BY rank, user_id""",
        t=_significant_users(trendsetters),
    )


@figure(
    "Early saves against chance",
    "Dots are users, drawn once where they crowd. One who comes in a random order lies near the line, "
    f"however much they post. Rings mark up to {_USERS_MARKED} trendsetters. Users with under one early save "
    "are left out.",
    columns=1,
    asset="trendsetters",
)
def early_saves_by_chance(trendsetters: Query) -> list[Chart]:
    """Plot each user's early saves against the number expected by chance, and mark the trendsetters."""
    users = thin_log_points(
        sql("SELECT expected AS x, early AS y, 'Users' AS series FROM t WHERE early >= 1", t=trendsetters)
    )
    marked = sql(
        f"SELECT user_id, expected AS x, early AS y FROM t ORDER BY rank, user_id LIMIT {_USERS_MARKED}",
        t=_significant_users(trendsetters),
    ).pl()
    names = pl.Series(map(quoted, marked["user_id"].to_list()), dtype=pl.String)
    return plot(
        log_axis("Early saves expected by chance"),
        log_axis("Early saves"),
        faint=users,
        dashed=with_series(users.select("x", y="x").filter(pl.col("x") >= 1).unique().sort("x"), "Chance"),
        rings=with_series(marked.with_columns(name=names), "Trendsetters"),
        colours={"Chance": INK, "Trendsetters": RED},
    )


@listing(
    "What the trendsetters found", f"Of the bookmarks that each saved early, the {_FINDS_SHOWN} most saved."
)
def trendsetters_finds(trendsetters: Query, early_finds: Query, titles: Query) -> pl.DataFrame:
    """List, for each trendsetter, the most saved of the bookmarks that they saved early."""
    rows = top_rows(
        f"""SELECT user_id AS "User", bookmark AS "Bookmark", place AS "Place", users AS "Savers in the end"
        FROM finds JOIN leaders USING (user_id)
        QUALIFY row_number() OVER (PARTITION BY user_id ORDER BY users DESC, bookmark) <= {_FINDS_SHOWN}
        ORDER BY rank, user_id, users DESC, bookmark""",
        finds=early_finds,
        leaders=sql("SELECT user_id, rank FROM t", t=_significant_users(trendsetters)),
    )
    return with_links(rows, titles)


SECTION = ReportSection(
    "standing_out",
    "Who finds things early?",
    "A user is early to a bookmark if they are among the first few to save it, and it caught on if more "
    "users followed. A trendsetter is early to such bookmarks more often than someone who comes at a random "
    "place.",
    position=39,
    findings=(early_users,),
    exhibits=(leading_trendsetters, early_saves_by_chance),
    details={"Early finds and expertise": (trendsetters_finds,)},
)
