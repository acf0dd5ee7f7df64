"""The signs of spam, gathered by account."""

import math

import polars as pl

from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.compute.months import MonthCache, months_of, no_cache
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.spam import content
from delicious_assets.mining.spam.monthly import monthly_accounts
from delicious_assets.mining.spam.reasons import explained
from delicious_assets.mining.spam.settings import DEFAULTS, SpamSettings
from delicious_assets.mining.spam.sites import Sites, main_sites, pushed_sites
from delicious_assets.mining.spam.timing import timing

_NO_URLS = pl.DataFrame(schema={"bookmark": pl.String, "url": pl.String})
_STUFFED_TIMES_USUAL = 4


class Spam(Result):
    """Accounts with a sign of spam or a flood of posts. A flag is evidence to review, not guilt."""

    accounts: pl.DataFrame
    """user_id, is_flagged, reason, signs, posts, flood_posts, site, last_active_at. Flagged ones first."""


@analysis(posts="user_id bookmark tags posted_at month", titles="bookmark url")
def find_spam(
    posts: Rows,
    titles: Rows | None = None,
    *,
    cache: MonthCache = no_cache,
    settings: SpamSettings = DEFAULTS,
) -> Spam:
    """Flag inhuman rate or regularity, one pushed site, and stuffed or copied tags.

    Content is judged twice: over an account's whole history, and over its floods alone, which finds a
    hijacked account and tells spam from an import.

    titles: gives the addresses of bookmarks that are ids.
    """
    if len(sql("SELECT DISTINCT user_id FROM posts LIMIT 2", posts=posts).pl()) < 2:
        raise TooLittleData("Spam is told from what other accounts do, and the study has no other account.")
    months = months_of(posts)
    monthly = spill(monthly_accounts(posts, months, settings, cache))
    everyone = sql(
        """SELECT user_id, sum(posts)::BIGINT AS posts, sum(tags) / sum(posts) AS tags,
                  max(last_at) AS last_active_at,
                  (epoch(max(last_at)) - epoch(min(first_at))) / 604800 AS weeks
           FROM monthly GROUP BY ALL""",
        monthly=monthly,
    ).pl()
    everyone = everyone.with_row_index("account")
    times = timing(posts, everyone.filter(pl.col("posts") >= settings.min_posts), settings)
    accounts = everyone.join(times.accounts, on="account", how="left").drop("tags")
    flooders = accounts.filter(pl.col("flood_posts") > 0)
    floods = spill(
        sql(
            """SELECT user_id, bookmark, tags FROM posts JOIN flooders USING (user_id)
               SEMI JOIN floods ON floods.account = flooders.account AND time = epoch_us(posted_at)""",
            posts=posts,
            flooders=flooders.select("user_id", "account"),
            floods=times.floods,
        )
    )

    whole = _judged(everyone.select("user_id", "posts"), settings)
    flooded = _judged(flooders.select("user_id", posts="flood_posts"), settings)

    sites = Sites(posts, months, _NO_URLS if titles is None else titles, cache)
    in_floods = spill(main_sites(sites.use(floods), flooded))
    use = spill(sites.use_in_question(whole, in_floods.pl()["site"]))
    devoted = _either(main_sites(use, whole), in_floods, "site")
    # An author who submits each new article posts no faster than people write, and has other readers.
    is_author = (pl.col("site_posts") < pl.col("weeks")) & (pl.col("other_accounts") > 0)
    pushing = (
        devoted.join(pushed_sites(use, devoted, accounts=len(everyone)).pl(), on="site")
        .join(everyone.select("user_id", "weeks"), on="user_id")
        .filter(pl.col("site_in_floods") | ~is_author)
        .sort("site_in_floods")
    )
    copied = _either(
        content.copied_tags(_may_copy(posts, monthly, whole, settings), whole, fewest=settings.copied_tags),
        content.copied_tags(floods, flooded, fewest=settings.copied_tags),
        "copied",
    )
    usual = everyone.select(pl.col("tags").median()).item()
    many = max(settings.stuffed_tags, math.ceil(_STUFFED_TIMES_USUAL * usual))
    stuffed = _either(
        content.stuffed_posts(
            sql("SELECT user_id, unnest(long_posts) AS size FROM t", t=monthly), whole, tags=many
        ),
        content.stuffed_posts(sql("SELECT user_id, len(tags) AS size FROM t", t=floods), flooded, tags=many),
        "stuffed",
    )
    for sign in (pushing.drop("weeks"), copied, stuffed):
        accounts = accounts.join(sign.unique("user_id", keep="first"), on="user_id", how="left")

    listed = explained(accounts, flood_days=settings.flood_days, stuffed_tags=many)
    return Spam(
        listed.sort("is_flagged", "posts", "user_id", descending=[True, True, False]),
        notes=collect_notes(accounts=_blind_spots(times.untimed_share, sites)),
    )


def _judged(posts: pl.DataFrame, settings: SpamSettings) -> pl.DataFrame:
    """With the number of them that a site or a tag needs: null, if they are too few to show a habit."""
    count = pl.col("posts")
    return posts.with_columns(needed=pl.when(count >= settings.min_posts).then(count * settings.share))


def _may_copy(posts: Rows, monthly: Query, judged: pl.DataFrame, settings: SpamSettings) -> Query:
    """The posts of the accounts whose most used tags, month by month, could add up to copied ones."""
    suspects = sql(
        f"""SELECT user_id FROM monthly JOIN judged USING (user_id) GROUP BY user_id, needed
            HAVING sum(leading_uses) + 1 > {settings.copied_tags:d} * needed""",
        monthly=monthly,
        judged=judged,
    )
    return sql("FROM posts SEMI JOIN suspects USING (user_id)", posts=posts, suspects=suspects.pl())


def _either(in_history: Query, in_floods: Query, sign: str) -> pl.DataFrame:
    """The rows of both, history first, with a column that says which."""
    return pl.concat(
        rows.pl().with_columns(pl.lit(rows is in_floods).alias(f"{sign}_in_floods"))
        for rows in (in_history, in_floods)
    )


def _blind_spots(untimed_share: float, sites: Sites) -> str:
    said = []
    if untimed_share > 0.5:
        said.append("Most posts have a date but no exact time, so their rate and regularity were not judged.")
    if not sites.has_any():
        said.append("No bookmark has a web address, so no account was judged by its sites.")
    return " ".join(said)
