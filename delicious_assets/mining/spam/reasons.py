"""This module decides which accounts to flag, and gives the reason for each in words."""

from collections.abc import Iterator
from typing import Any

import polars as pl

_TAGS_NAMED, _TAG_LENGTH, _LINK_LENGTH = 5, 40, 100
_UNIT_SECONDS = {"days": 86_400, "hours": 3_600, "minutes": 60}
_LIKE_AN_IMPORT = "No other sign of spam was found, and an import of old bookmarks looks the same."


def flag_and_explain(
    accounts: pl.DataFrame, *, flood_days: int, stuffed_tags: int, noun: str
) -> pl.DataFrame:
    """Return the spam_accounts rows: each suspect or bulk-posting account, with its flag and reason.

    Any one of these flags an account: posts at regular intervals, repeats, links to one site, copied tags,
    or posts with `stuffed_tags` tags. Posting in bulk flags it only on `flood_days` or more days.

    noun: what was counted, which is "post", or "message" where a repeated link counts again.
    """
    signs = {
        "regularity": pl.col("steady_posts") > 0,
        "repeats": pl.col("repeats").is_not_null(),
        "one_site": pl.col("site").is_not_null(),
        "copied_tags": pl.col("tags").is_not_null(),
        "stuffed_tags": pl.col("stuffed_posts").is_not_null(),
    }
    has_flood = pl.col("flood_posts") > 0
    is_flagged = pl.any_horizontal(*signs.values(), pl.col("flood_days") >= flood_days).fill_null(False)
    sign_names = [
        pl.when(holds).then(pl.lit(sign)) for sign, holds in {"rate": has_flood & is_flagged, **signs}.items()
    ]
    listed = accounts.with_columns(is_flagged=is_flagged).filter(pl.col("is_flagged") | has_flood)
    reasons = [" ".join(_reason_sentences(row, stuffed_tags, noun)) for row in listed.iter_rows(named=True)]
    return listed.select(
        "user_id",
        "is_flagged",
        pl.Series("reason", reasons, pl.String),
        pl.concat_list(sign_names).list.drop_nulls().alias("signs"),
        "posts",
        pl.col("flood_posts").fill_null(0).cast(pl.Int64),
        "site",
        "last_active_at",
    )


def _reason_sentences(row: dict[str, Any], stuffed_tags: int, noun: str) -> Iterator[str]:
    """Yield one sentence for each thing seen in an account: floods, repeats, one site, tags or timing."""

    def affected_posts(sign: str) -> str:
        """Say how many of the account's posts show a sign, such as "40 of its 50 posts"."""
        count = row[f"{sign}_posts"]
        whole, which = (row["flood_posts"], "those") if row[f"{sign}_in_floods"] else (row["posts"], "its")
        if whole == 1:
            return f"its only {noun}"
        return f"{'all' if count == whole else f'{count:,} of'} {which} {whole:,} {noun}s"

    made = f"{'Made' if noun == 'post' else 'Posted'} {row['flood_posts'] or 0:,} {noun}s"
    if (row["flood_days"] or 0) > 1:
        yield f"{made} in floods, seconds apart, on {row['flood_days']:,} days."
    elif row["flood_posts"]:
        span = f"in {_format_duration(row['flood_seconds'])}" if row["flood_seconds"] else "at one instant"
        yield f"{made} {span}."
    if row["repeats"]:
        what = f"one link, “{row['link'][:_LINK_LENGTH]}”," if row["link"] else "the same words"
        span = f"in {_format_duration(row['repeat_seconds'])}" if row["repeat_seconds"] else "at one instant"
        yield f"Posted {what} {row['repeats']:,} times {span}."
    if row["site"]:
        others = {0: "no other account links", 1: "1 other account links"}.get(
            row["other_accounts"], f"{row['other_accounts']:,} other accounts link"
        )
        allies = f", not counting {row['allies']:,} with the same habit" if row["allies"] else ""
        site = row["site"] if "." in row["site"] else f"site {row['site']}"
        yield f"Linked to {site} in {affected_posts('site')}; {others} there{allies}."
    if row["tags"]:
        tags = [f"“{tag[:_TAG_LENGTH]}”" for tag in row["tags"][:_TAGS_NAMED]]
        shown = ", ".join(tags + ["…"] * (len(row["tags"]) > _TAGS_NAMED))
        at_least = "" if affected_posts("copied").startswith("all") else "at least "
        yield f"Put the same {len(row['tags']):,} tags ({shown}) on {at_least}{affected_posts('copied')}."
    if row["stuffed_posts"]:
        size = f"{stuffed_tags:,} to " if row["stuffed_posts"] > 1 and row["most_tags"] > stuffed_tags else ""
        yield f"Stuffed {affected_posts('stuffed')} with {size}{row['most_tags']:,} tags."
    if row["steady_posts"]:
        beat = _format_duration(row["beat_seconds"])
        yield f"Posted {row['steady_posts']:,} times on a steady beat, every {beat}."
    if not row["is_flagged"]:
        yield _LIKE_AN_IMPORT


def _format_duration(seconds: float) -> str:
    """Write a duration in the largest unit of which there are at least two, such as "90 minutes"."""
    for unit, length in _UNIT_SECONDS.items():
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} seconds" if seconds >= 1.5 else "about a second"
