"""This module combines the signs of spam into one row per account."""

import math

import polars as pl

from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.compute.months import MonthCache, months_of, no_cache
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.spam import content
from delicious_assets.mining.spam.activity import activity
from delicious_assets.mining.spam.monthly import monthly_accounts
from delicious_assets.mining.spam.reasons import flag_and_explain
from delicious_assets.mining.spam.repeats import NO_REPEATS, find_repeats
from delicious_assets.mining.spam.settings import DEFAULTS, SpamSettings
from delicious_assets.mining.spam.sites import SiteCounter, dominant_sites, pushed_sites
from delicious_assets.mining.spam.timing import find_floods_and_beats

_NO_URLS = pl.DataFrame(schema={"bookmark": pl.String, "url": pl.String})
_NO_ACCOUNTS = pl.DataFrame(
    schema={
        "user_id": pl.String,
        "is_flagged": pl.Boolean,
        "reason": pl.String,
        "signs": pl.List(pl.String),
        "posts": pl.Int64,
        "flood_posts": pl.Int64,
        "site": pl.String,
        "last_active_at": pl.Datetime("us", "UTC"),
    }
)
_TOO_FEW = "It takes {} posts to show a habit, and the study has fewer (spam.min_posts)."
_STUFFED_TIMES_USUAL = 4


class Spam(Result):
    """This result lists the accounts with a sign of spam or a flood. A flag is evidence, not guilt."""

    accounts: pl.DataFrame
    """The columns are user_id, is_flagged, reason, signs, posts, flood_posts, site and last_active_at.

    Flagged accounts come first.
    """


@analysis(
    posts="user_id bookmark tags posted_at month",
    titles="bookmark url",
    messages="user_id posted_at month links sites tags repost_of bookmarks fingerprint",
)
def find_spam(
    posts: Rows,
    titles: Rows | None = None,
    messages: Rows | None = None,
    *,
    cache: MonthCache = no_cache,
    settings: SpamSettings = DEFAULTS,
) -> Spam:
    """Flag accounts that post inhumanly fast or regularly, repeat themselves, push one site, or abuse tags.

    Content is checked twice: over an account's whole history, and over its floods of posts alone. The second
    check finds a hijacked account, and tells spam from an import of bookmarks.

    titles: gives the addresses of bookmarks that are ids.
    messages: count in place of the posts that they give, so that repeats count too.
    """
    if len(sql("SELECT DISTINCT user_id FROM posts LIMIT 2", posts=posts).pl()) < 2:
        raise TooLittleData("Spam is told from what other accounts do, and the study has no other account.")
    if not (message_months := [] if messages is None else months_of(messages)):
        messages = None
    months = sorted({*months_of(posts), *message_months})
    # Joining messages to posts costs more than any of the scans that follow.
    posts = activity(posts, None) if messages is None else spill(activity(posts, messages))
    if _is_too_small(posts, settings):
        return Spam(_NO_ACCOUNTS.clone(), notes={"accounts": _TOO_FEW.format(settings.min_posts)})
    monthly = monthly_accounts(posts, months, settings, cache)
    everyone = sql(
        """SELECT user_id, sum(posts)::BIGINT AS posts, sum(tags) / sum(posts) AS tags,
                  max(last_at) AS last_active_at,
                  (epoch(max(last_at)) - epoch(min(first_at))) / 604800 AS weeks
           FROM monthly GROUP BY ALL""",
        monthly=monthly,
    ).pl()
    everyone = everyone.with_row_index("account")
    times = find_floods_and_beats(posts, everyone.filter(pl.col("posts") >= settings.min_posts), settings)
    accounts = everyone.join(times.accounts, on="account", how="left").drop("tags")
    flooders = accounts.filter(pl.col("flood_posts") > 0)
    floods = spill(
        sql(
            """SELECT user_id, bookmark, tags, stated_site FROM posts JOIN flooders USING (user_id)
               SEMI JOIN floods ON floods.account = flooders.account AND time = epoch_us(posted_at)""",
            posts=posts,
            flooders=flooders.select("user_id", "account"),
            floods=times.floods,
        )
    )

    history_thresholds = _with_thresholds(everyone.select("user_id", "posts"), settings)
    flood_thresholds = _with_thresholds(flooders.select("user_id", posts="flood_posts"), settings)

    sites = SiteCounter(posts, months, _NO_URLS if titles is None else titles, cache)
    flood_sites = spill(dominant_sites(sites.count_posts(floods), flood_thresholds))
    site_counts = spill(sites.count_candidate_sites(history_thresholds, flood_sites.pl()["site"]))
    single_site = _concat_history_and_floods(
        dominant_sites(site_counts, history_thresholds), flood_sites, "site"
    )
    # An author who submits each new article posts no faster than people write, and has other readers.
    is_author = (pl.col("site_posts") < pl.col("weeks")) & (pl.col("other_accounts") > 0)
    pushing = (
        single_site.join(pushed_sites(site_counts, single_site, accounts=len(everyone)).pl(), on="site")
        .join(everyone.select("user_id", "weeks"), on="user_id")
        .filter(pl.col("site_in_floods") | ~is_author)
        .sort("site_in_floods")
    )
    copied = _concat_history_and_floods(
        content.find_copied_tags(
            _posts_of_possible_copiers(posts, monthly, history_thresholds, settings),
            history_thresholds,
            min_tags=settings.copied_tags,
        ),
        content.find_copied_tags(floods, flood_thresholds, min_tags=settings.copied_tags),
        "copied",
    )
    median_tags = everyone.select(pl.col("tags").median()).item()
    stuffed_tags = max(settings.stuffed_tags, math.ceil(_STUFFED_TIMES_USUAL * median_tags))
    stuffed = _concat_history_and_floods(
        content.find_tag_stuffing(
            sql("SELECT user_id, unnest(long_posts) AS size FROM t", t=monthly),
            history_thresholds,
            min_tags=stuffed_tags,
        ),
        content.find_tag_stuffing(
            sql("SELECT user_id, len(tags) AS size FROM t", t=floods), flood_thresholds, min_tags=stuffed_tags
        ),
        "stuffed",
    )
    repeats = NO_REPEATS
    if messages is not None:
        repeats = find_repeats(messages, message_months, history_thresholds, settings, cache)
    for sign in (pushing.drop("weeks"), copied, stuffed, repeats):
        accounts = accounts.join(sign.unique("user_id", keep="first"), on="user_id", how="left")

    noun = "post" if messages is None else "message"
    listed = flag_and_explain(accounts, flood_days=settings.flood_days, stuffed_tags=stuffed_tags, noun=noun)
    return Spam(
        listed.sort("is_flagged", "posts", "user_id", descending=[True, True, False]),
        notes=collect_notes(accounts=_describe_skipped_checks(times.untimed_share, sites)),
    )


def _is_too_small(posts: Query, settings: SpamSettings) -> bool:
    """Tell whether there are too few posts for any habit, and no post with enough tags to count alone."""
    first = f"""SELECT count(*) < {settings.min_posts:d} AND max(len(tags)) < {settings.stuffed_tags:d}
        FROM (FROM posts LIMIT {settings.min_posts:d})"""
    return bool(sql(first, posts=posts).value())


def _with_thresholds(accounts: pl.DataFrame, settings: SpamSettings) -> pl.DataFrame:
    """Add `needed`: how many of an account's posts one site or tag must reach to be a sign of spam.

    It is null if the account has too few posts to show a habit.
    """
    count = pl.col("posts")
    return accounts.with_columns(needed=pl.when(count >= settings.min_posts).then(count * settings.share))


def _posts_of_possible_copiers(
    posts: Rows, monthly: Query, thresholds: pl.DataFrame, settings: SpamSettings
) -> Query:
    """Select the posts of accounts whose monthly top tags are used often enough that they might be copied.

    This cheap upper bound spares most accounts the exact count.
    """
    suspects = sql(
        f"""SELECT user_id FROM monthly JOIN thresholds USING (user_id) GROUP BY user_id, needed
            HAVING sum(top_tag_uses) + 1 > {settings.copied_tags:d} * needed""",
        monthly=monthly,
        thresholds=thresholds,
    )
    if (users := suspects.pl()).is_empty():
        return sql("FROM posts LIMIT 0", posts=posts)
    return sql("FROM posts SEMI JOIN users USING (user_id)", posts=posts, users=users)


def _concat_history_and_floods(in_history: Query, in_floods: Query, sign: str) -> pl.DataFrame:
    """Stack a sign's rows from whole histories and then from floods, marked by `{sign}_in_floods`."""
    return pl.concat(
        rows.pl().with_columns(pl.lit(rows is in_floods).alias(f"{sign}_in_floods"))
        for rows in (in_history, in_floods)
    )


def _describe_skipped_checks(untimed_share: float, sites: SiteCounter) -> str:
    """Say in sentences which checks the data did not allow, for lack of exact times or web addresses."""
    sentences = []
    if untimed_share > 0.5:
        sentences.append("Most posts have no exact time, so their rate and regularity were not judged.")
    if not sites.has_any_site():
        sentences.append("No bookmark has a web address, so no account was judged by its sites.")
    return " ".join(sentences)
