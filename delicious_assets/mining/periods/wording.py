"""Says in plain words how a community changed between two periods, and who drove the change."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from delicious_assets.compute.periods import period_of
from delicious_assets.mining.periods.changes import PeriodPair
from delicious_assets.mining.periods.shares import FALSE_DISCOVERY_RATE, MIN_USERS
from delicious_assets.views.words import count_phrase, join_with_and, percent, quoted

IS_CHANGED = (pl.col("q_value") <= FALSE_DISCOVERY_RATE) & ~pl.col("is_new")
"""Selects the items that were in use already, and whose share changed beyond chance."""
IS_ADOPTED = pl.col("is_new") & (pl.col("users_after") >= MIN_USERS)
"""Selects the new items that several users took up."""

CAUSES = {
    "within": "continuing users changing what they post",
    "between": "continuing users posting more or less",
    "newcomers": "newcomers",
    "returning": "users who came back",
    "exit": "users who left",
}
GRILICHES_REGEV = (
    "Griliches and Regev (1995). Firm productivity in Israeli industry 1979-1988. Journal of Econometrics "
    "65(1)."
)


def describe_method(earlier: str, later: str) -> str:
    """Return a paragraph on how two periods were compared, for a paper's methods."""
    return (
        f"Shares of the posts were compared between {earlier} and {later}. Each change has a 95% jackknife "
        f"interval, clustered by user. Items with at least {MIN_USERS} users were tested at a false "
        f"discovery rate of {100 * FALSE_DISCOVERY_RATE:g}% (Benjamini and Hochberg 1995). Each change was "
        "divided among continuing, entering and departing users (Griliches and Regev 1995)."
    )


_NAMED = 3


def describe_users(pair: PeriodPair) -> Iterator[str]:
    """Yield sentences on the size of each period, and on who posted in them."""
    groups = pair.user_groups()
    users, before, after = (dict(groups.select("group", column).rows()) for column in groups.columns[1:])
    earlier, later = pair.earlier.label, pair.later.label
    yield (
        f"In {earlier}, {count_phrase(users['continuing'] + users['departed'], 'user')} made "
        f"{count_phrase(sum(before.values()), 'post')}. In {later}, "
        f"{count_phrase(sum(users.values()) - users['departed'], 'user')} made "
        f"{count_phrase(sum(after.values()), 'post')}."
    )
    last_unit = period_of(pair.earlier.last_day, pair.earlier.unit)
    names = {
        "newcomers": ("newcomer", f"who first posted after {last_unit.label}"),
        "continuing": ("user", "who posted in both periods"),
        "returning": ("older user", "who came back"),
    }
    parts = [
        f"{percent(after[group] / sum(after.values()))} from {count_phrase(users[group], noun)} {clause}"
        for group, (noun, clause) in names.items()
        if users[group]
    ]
    yield f"Of the posts of {later}, {_list_origins(parts)}."


def describe_changes(changes: pl.DataFrame, noun: str) -> Iterator[str]:
    """Say which tags, topics or sites gained, lost or are new. The first column names them."""
    if changes.is_empty():
        return
    changed, adopted = changes.filter(IS_CHANGED), changes.filter(IS_ADOPTED)
    if changes["q_value"].is_null().all():
        yield f"No {noun} could be tested: that takes {MIN_USERS} users of it, and as many in each period."
    elif changed.is_empty():
        yield f"No {'established ' if len(adopted) else ''}{noun} changed its share beyond chance."
    for verb, rows in (
        ("gained", changed.filter(pl.col("change") > 0)),
        ("lost", changed.filter(pl.col("change") < 0)),
    ):
        if len(rows):
            moves = map(_describe_move, rows.head(_NAMED).rows(named=True))
            count = count_phrase(len(rows), noun)
            yield f"{count} {verb} share of the posts{_lead(rows)} {join_with_and(moves)}."
    if len(adopted):
        names = join_with_and(map(quoted, adopted.to_series().head(_NAMED)))
        count = f"{count_phrase(len(adopted), noun)} {'is' if len(adopted) == 1 else 'are'}"
        what = "new vocabulary, which need not mean a new interest" if noun == "tag" else "new"
        yield f"{count} {what}{_lead(adopted)} {names}."


def cause_shares(changes: pl.DataFrame) -> dict[str, float]:
    """Return each cause's share of the items' total change. A cause that works against it is negative."""
    parts = changes.with_columns(returning=pl.col("entry") - pl.col("newcomers"))
    change = pl.col("change")
    return parts.select(pl.col(*CAUSES).dot(change.sign()) / change.abs().sum()).row(0, named=True)


def describe_causes(tags: pl.DataFrame, groups: pl.DataFrame) -> Iterator[str]:
    """Yield sentences on who drove the changes in the tags that were already in use.

    A change of taste that all users share falls to turnover in proportion to turnover's share of the posts.
    So turnover is said to drive a change only if its part is over halfway from that share to the whole.
    """
    changed = tags.filter(IS_CHANGED)
    if changed.is_empty():
        return
    shares = cause_shares(changed)
    posts = pl.col("posts_before", "posts_after")
    baseline = (
        sum(groups.select(posts.filter(pl.col("group") != "continuing").sum() / posts.sum()).row(0)) / 2
    )
    if baseline == 1:
        yield "Nobody posted in both periods, so a change of users cannot be told from a change of taste."
        return
    turnover = 1 - shares["within"] - shares["between"]
    if turnover > (1 + baseline) / 2:
        cause = max(("newcomers", "returning", "exit"), key=shares.__getitem__)
    elif max(shares["within"], shares["between"]) > 0.5 or turnover <= baseline / 2:
        cause = max(("within", "between"), key=shares.__getitem__)
    else:
        cause = ""
    if cause == "newcomers":
        yield "Newcomers drove the change."
    elif cause:
        yield f"Newcomers did not drive the change: it came mostly from {CAUSES[cause]}."
    else:
        yield "Newcomers did not drive the change alone: users who posted in both periods moved the same way."
    parts = [
        f"{share:.0%} from {CAUSES[name]}".replace("-", "−")
        for name, share in sorted(shares.items(), key=lambda part: -part[1])
        if round(share, 2)
    ]
    count = count_phrase(len(changed), "tag")
    yield f"Of the change in the {count} that gained or lost, {_list_origins(parts)}."
    if round(baseline, 2):
        yield (
            f"Users who came or left account for {turnover:z.0%} of it. If all users had changed alike, that "
            f"would be {baseline:.0%}, their share of the posts."
        ).replace("-", "−")


def _describe_move(row: dict[str, Any]) -> str:
    """Name the item in a row's first column, with its two shares."""
    after = _share(row["share_after"])
    without = _share(row.get("share_without_new_tags", row["share_after"]))
    aside = "" if without == after else f", or {without} without new tags"
    return f"{quoted(next(iter(row.values())))} (from {_share(row['share_before'])} to {after}{aside})"


def _list_origins(parts: list[str]) -> str:
    """Join phrases such as "5% from newcomers" into a clause, by giving the first one a verb."""
    return join_with_and(parts).replace(" from ", " came from ", 1)


def _share(share: float) -> str:
    """Format a share as a percentage with one decimal, or with two digits if it is under 1%."""
    return (
        f"{share:.1%}" if share >= 0.01 else f"{float(f'{100 * share:.2g}'):f}".rstrip("0").rstrip(".") + "%"
    )


def _lead(rows: pl.DataFrame) -> str:
    """Return what comes before the first few names: a colon if those are all."""
    return ", led by" if len(rows) > _NAMED else ":"
