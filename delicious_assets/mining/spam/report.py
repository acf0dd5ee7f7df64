"""This is the report's section on accounts that look like spam."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views.exhibits import ReportSection, finding, listing, top_rows
from delicious_assets.views.words import count_phrase, percent, quoted, shortened

_NONE_FLAGGED = "No account was flagged as spam"


@finding(_NONE_FLAGGED)
def spam(spam_accounts: Query, user_popularity: Query) -> Iterator[str]:
    """Yield how many accounts are flagged as spam, their share of posts, and the busiest one's reason."""
    listed = sql("FROM t ORDER BY posts DESC, user_id", t=spam_accounts).pl()
    flagged = listed.filter("is_flagged")
    if flagged.is_empty():
        bulk_posters = count_phrase(len(listed), "account")
        yield f"{_NONE_FLAGGED}. {bulk_posters} posted in bulk, with no other sign of it."
        return
    user, reason = quoted(flagged["user_id"][0]), shortened(flagged["reason"][0], 600)
    share = percent(flagged["posts"].sum() / sql("SELECT sum(posts) FROM t", t=user_popularity).value())
    lead = f"One account, with {share} of the posts, is flagged as spam: {user}"
    if len(flagged) > 1:
        lead = f"{len(flagged):,} accounts, with {share} of the posts, are flagged as spam"
        lead += f"; the busiest is {user}"
    yield f"{lead}. What was seen: {reason} A flag is evidence to review, and removes nothing."


@listing(
    "Accounts with signs of spam",
    "Each account alone: how fast and how evenly it posts, and what its posts have in common. A flag is "
    "evidence to review, not guilt. A flood with no other sign is listed, and not flagged.",
)
def spam_signs(spam_accounts: Query) -> pl.DataFrame:
    """List the accounts with a sign of spam or a flood, flagged ones first, with what was seen."""
    return top_rows(
        """SELECT user_id AS "User", is_flagged AS "Flagged", posts AS "Posts",
            strftime(last_active_at, '%Y-%m-%d') AS "Last post", reason AS "What was seen"
        FROM t ORDER BY is_flagged DESC, posts DESC, user_id""",
        t=spam_accounts,
    )


SECTION = ReportSection(
    "coordination",
    position=46,
    findings=(spam,),
    exhibits=(spam_signs,),
)
