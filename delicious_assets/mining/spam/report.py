"""This is the report's section on accounts that look like spam."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.views.addresses import address
from delicious_assets.views.exhibits import ReportSection, finding, listing, top_rows
from delicious_assets.views.headlines import HEAVY_POSTERS, Headline, count_doublings
from delicious_assets.views.words import count_phrase, percent, quoted, shortened

_NONE_FLAGGED = "No account was flagged as spam"
# Spam below this share of the posts is for the queue, and is no headline.
_NOTICEABLE_SHARE = 0.01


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
    totals = sql("SELECT sum(posts)::BIGINT, count(*) FROM t WHERE posts > 0", t=user_popularity)
    (all_posts, users), posts = totals.pl().row(0), int(flagged["posts"].sum())
    # Each message counts for a spammer, repeats included, so the share could pass all of the posts.
    share, usual = min(posts / all_posts, 1), len(flagged) * all_posts / users
    lead = f"One account, with {percent(share)} of the posts, shows signs of spam: {user}."
    if len(flagged) > 1:
        lead = f"{len(flagged):,} accounts, with {percent(share)} of the posts, show signs of spam."
    yield Headline(
        lead,
        effect=count_doublings(posts, usual) if share >= _NOTICEABLE_SHARE else 0,
        is_pattern=True,
        users=len(flagged),
        link=address("user", flagged["user_id"][0]) if len(flagged) == 1 else address("study", table="flags"),
        subject=HEAVY_POSTERS,
        bars=[("Posts that are theirs", posts), ("Posts of as many average accounts", usual)],
    )
    seen = f"The busiest is {user}. What was seen:" if len(flagged) > 1 else "What was seen:"
    yield f"{seen} {reason} A flag is evidence to review, and removes nothing."


@listing(
    "Accounts with signs of spam",
    "Each account is judged alone, by how fast and how evenly it posts, and what its posts have in common. A "
    "flag is evidence to review, not guilt. A flood with no other sign is listed, and not flagged.",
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
