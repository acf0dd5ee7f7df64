"""This part of the report shows bursts, rising and fading tags, and new tags."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.semantics.trends.figures import rising_and_fading, strongest_bursts
from delicious_assets.semantics.trends.wording import KIND_SQL, KINDS_CAPTION
from delicious_assets.views.addresses import address
from delicious_assets.views.exhibits import ReportSection, finding, listing, top_rows, with_links
from delicious_assets.views.headlines import Headline, count_doublings
from delicious_assets.views.words import count_phrase, join_with_and, quoted

_TAGS_NAMED = 3
_PERIOD_RANGE_SQL = "if(first_period = last_period, first_period, first_period || ' to ' || last_period)"
_VERBS = {
    "passing": "had a burst that came and went",
    "debut": "arrived with a rush",
    "lasting": "surged and stayed up",
    "too_early": "has just surged",
}
_COUNTED = {
    "passing": ("was a burst", "were bursts"),
    "lasting": ("was a lasting rise", "were lasting rises"),
    "debut": ("was a new tag's debut", "were debuts of new tags"),
    "too_early": ("is too recent to judge", "are too recent to judge"),
}


@finding("No sudden surge of a tag was found")
def strongest_burst(tag_bursts: Query) -> Iterator[str]:
    """Yield sentences on the strongest passing burst, or else the strongest surge, and on the kinds."""
    query = f"""SELECT kind, tag, {_PERIOD_RANGE_SQL}, users, expected FROM t
        ORDER BY kind <> 'passing', burst"""
    rows = sql(query, t=tag_bursts).pl()
    kind, tag, when, users, expected = rows.row(0)
    counts = Counter(rows["kind"])
    first, _, last = when.partition(" to ")
    span = (
        f"from {first} to {last}"
        if last
        else f"in {first}"
        if len(first) == len("2008-03")
        else f"on {first}"
    )
    sentence = (
        f"The tag {quoted(tag, 30)} {_VERBS[kind]}: {users:,} users used it {span}, {_against(expected)}."
    )
    yield _tag_headline(sentence, tag, users, expected)
    if len(rows) > 1:
        parts = [
            f"{counts[kind]:,} {one if counts[kind] == 1 else several}"
            for kind, (one, several) in _COUNTED.items()
            if counts[kind]
        ]
        yield f"Tags surged {len(rows):,} times in all. Of those surges, {join_with_and(parts)}."


def _against(expected: float) -> str:
    """Return the clause that gives the number of users that a tag's past predicts."""
    return f"where {'fewer than one' if expected < 1 else f'about {expected:,.0f}'} would be expected"


def _tag_headline(sentence: str, tag: str, users: int, expected: float) -> Headline:
    """Make a headline of a tag that has more users than expected."""
    return Headline(
        sentence,
        effect=count_doublings(users, expected),
        is_pattern=True,
        users=users,
        link=address("tag", tag),
        bars=[(f"Users of {quoted(tag, 30)}", users), ("Expected", expected)],
    )


@finding("", analysis="rising tags")
def movers(tag_trends: Query) -> Iterator[str]:
    """Yield sentences on the tags that are most clearly rising and fading."""
    rows = sql(
        "SELECT tag, direction, since, users, expected FROM t ORDER BY q_value, tag", t=tag_trends
    ).pl()
    for tag, _, since, users, expected in rows.filter(direction="rising").head(1).rows():
        evidence = f"in the period from {since}, {users:,} users used it, {_against(expected)}"
        yield _tag_headline(f"The tag {quoted(tag, 30)} is on the rise: {evidence}.", tag, users, expected)
    clauses = []
    for direction in ("rising", "fading"):
        tags = rows.filter(direction=direction)["tag"]
        more = [f"{len(tags) - _TAGS_NAMED:,} more"] if len(tags) > _TAGS_NAMED else []
        subject = join_with_and([*map(quoted, tags[:_TAGS_NAMED]), *more]) if len(tags) else "no tag"
        clauses.append(f"{subject} {'are' if len(tags) > 1 else 'is'} {direction}")
    is_quiet = (rows["direction"] == "steady").all()
    change = "no tag has risen or faded beyond chance" if is_quiet else "; ".join(clauses)
    if rows.filter(pl.col("direction") != "steady")["direction"].to_list() != ["rising"]:
        yield f"Since {rows['since'][0]}, {change}."


@finding("")
def newcomer(new_tags: Query) -> Iterator[str]:
    """Yield a sentence on how many new tags caught on, and who introduced the most used one."""
    query = "SELECT count(*) OVER (), tag, first_period, introduced_by, users FROM t ORDER BY users DESC, tag"
    count, tag, when, introducers, users = sql(query, t=new_tags).pl().row(0)
    who = quoted(introducers[0]) if len(introducers) == 1 else f"{len(introducers):,} users at once"
    which = ":" if count == 1 else ". The most widely used is"
    yield (
        f"{count_phrase(count, 'new tag')} caught on{which} {quoted(tag)}, which {who} introduced "
        f"({when}) and {users:,} users have used."
    )


@listing(
    "Surges",
    f"{KINDS_CAPTION} Users are distinct, so one account cannot make a surge. q is the false discovery "
    "rate at which it is found, having looked at every tag at every time.",
)
def burst_list(tag_bursts: Query, titles: Query) -> pl.DataFrame:
    """List the strongest bursts, with their first users and their most saved bookmark."""
    rows = top_rows(
        f"""SELECT tag AS "Tag", {KIND_SQL} AS "Kind", {_PERIOD_RANGE_SQL} AS "When", users AS "Users",
            round(expected, 1) AS "Expected",
            greatest(q_value, 1e-300) AS q, first_users[:2] AS "First users", bookmarks[1] AS "Bookmark"
        FROM t ORDER BY burst""",
        t=tag_bursts,
    )
    return with_links(rows, titles)


@listing("Tags that are rising or fading", "Distinct users in the last span, the surest change first.")
def mover_list(tag_trends: Query) -> pl.DataFrame:
    """List the rising and fading tags, the most significant first."""
    return top_rows(
        """SELECT tag AS "Tag", direction AS "Direction", users AS "Users", round(expected, 1) AS "Expected",
            q_value AS q
        FROM t WHERE direction <> 'steady' ORDER BY q_value, tag""",
        t=tag_trends,
    )


@listing(
    "New tags that caught on",
    "Had a tag been there from the start, some of its users would have used it before its first post: the "
    "last column says how many. New means new to these data.",
)
def new_tag_list(new_tags: Query) -> pl.DataFrame:
    """List the new tags that have the most users, and who introduced each."""
    return top_rows(
        """SELECT tag AS "Tag", first_period AS "First used", introduced_by AS "Introduced by",
            users AS "Users", round(expected_before, 1) AS "Expected earlier"
        FROM t ORDER BY users DESC, tag""",
        t=new_tags,
    )


SECTION = ReportSection(
    "trends",
    "Which tags took off?",
    "Each tag's distinct users are compared with what its own past and the activity of the whole site "
    "predict. A surge is a sudden excess, and a burst is a surge that passed. Rising and fading compare the "
    "latest span with the four before.",
    position=25,
    findings=(strongest_burst, movers, newcomer),
    exhibits=(strongest_bursts, burst_list, rising_and_fading, mover_list, new_tag_list),
)
