"""Defines the report's section on what is in the data."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query, row_count, sql
from delicious_assets.views.addresses import address
from delicious_assets.views.axes import Axis
from delicious_assets.views.charts import plot
from delicious_assets.views.exhibits import MIN_POINTS, Chart, ReportSection, figure, finding
from delicious_assets.views.headlines import HEAVY_POSTERS, Headline
from delicious_assets.views.totals import totals
from delicious_assets.views.words import count_phrase, join_with_and, month_name, percent, quoted

# The report names an account that made at least this share of the posts, and five times the average.
_DOMINANT_SHARE = 0.1
# Fewer users or posts than this show neither a concentration nor a pace.
_MIN_USERS, _MIN_POSTS = 20, 20
_ONE_WAY_FOLLOW = "FROM t a ANTI JOIN t b ON a.fan_id = b.user_id AND a.user_id = b.fan_id LIMIT 1"
_GAPS_NAMED = 3


@finding("There are no posts")
def size(
    monthly_activity: Query,
    user_popularity: Query,
    bookmark_popularity: Query,
    tag_popularity: Query,
    follows: Query,
) -> Iterator[str]:
    """State the period and the totals of the data, and name any account that dominates the posts."""
    counts = totals(user_popularity, bookmark_popularity, tag_popularity, follows)
    phrases = {noun: count_phrase(count, noun) if count else f"no {noun}s" for noun, count in counts.items()}
    first, last = map(month_name, sql("SELECT min(month), max(month) FROM t", t=monthly_activity).pl().row(0))
    period = f"In {first}" if first == last else f"From {first} to {last}"
    without_posts = sql("SELECT count(*) FROM users WHERE posts = 0", users=user_popularity).value()
    others = f", and {count_phrase(without_posts, 'more user')} with no post" if without_posts else ""
    saves = sql("SELECT coalesce(sum(users), 0)::BIGINT FROM t", t=bookmark_popularity).value()
    posts_made = f"{phrases['post']} of {phrases['bookmark']}, with {phrases['tag']}"
    if messages := counts["post"] - saves:
        of_bookmarks = f"{count_phrase(saves, 'post')} of {phrases['bookmark']} and " if saves else ""
        posts_made = (
            f"{phrases['post']}, with {phrases['tag']}: "
            f"{of_bookmarks}{count_phrase(messages, 'message')} with no link, or only links to other messages"
        )
    # This is the weakest headline, for a study that has little else to say.
    yield Headline(f"{period}, {phrases['user']} made {posts_made}.", effect=0)
    if counts["follow"]:
        yield f"The data hold {phrases['follow']}{others}."
        if not row_count(sql(_ONE_WAY_FOLLOW, t=follows)):
            yield "Every follow is mutual, so a user's fans are simply their friends."
    busiest = sql("SELECT user_id, posts FROM t ORDER BY posts DESC, user_id LIMIT 1", t=user_popularity)
    user, posts = busiest.pl().row(0)
    if (share := posts / counts["post"]) >= max(_DOMINANT_SHARE, 5 / counts["user"]):
        sentence = f"One account, {quoted(user)}, made {percent(share)} of the posts."
        yield Headline(sentence, effect=share, link=address("user", user), subject=HEAVY_POSTERS)


@finding("")
def concentration(user_popularity: Query) -> Iterator[str]:
    """Say how few users made half of the posts, if they are under a quarter of all."""
    halves = sql(
        """SELECT count(*) FILTER (2 * before < total), count(*) FROM (
            SELECT posts, sum(posts) OVER () AS total,
                sum(posts) OVER (ORDER BY posts DESC ROWS UNBOUNDED PRECEDING) - posts AS before
            FROM t WHERE posts > 0)""",
        t=user_popularity,
    )
    few, users = halves.pl().row(0)
    if users >= _MIN_USERS and 1 < few < users / 4:
        yield Headline(
            f"Half of all posts come from just {few:,} of the {users:,} users.",
            effect=1 - 2 * few / users,
            link=address("study", table="users"),
            subject=HEAVY_POSTERS,
            bars=[("Users behind one half of the posts", few), ("Users behind the other half", users - few)],
        )


@finding("")
def pace(monthly_activity: Query) -> Iterator[str]:
    """State the posts of the average month and of the busiest, and name any that seems to be missing."""
    months = _monthly_totals(monthly_activity)
    total, peak = int(months["posts"].sum()), max(months["posts"])
    if len(months) < MIN_POINTS or total < _MIN_POSTS:
        return
    mean, month = total / len(months), months.filter(posts=peak)["x"][0]
    usual = f"about {mean:,.0f}" if mean >= 1 else "under one"
    yield Headline(
        f"Posting peaked in {month_name(month)}, at {count_phrase(peak, 'post')}. The monthly average is "
        f"{usual}.",
        effect=1 - mean / peak,
        link=address("period", month),
        bars=[(f"Posts in {month_name(month)}", peak), ("In an average month", mean)],
    )
    posts = pl.col("posts")
    # A month without posts is no accident if the nearest months with posts, on both sides, have many.
    around = (
        posts.replace(0, None).fill_null(strategy=side) >= _MIN_POSTS for side in ("forward", "backward")
    )
    if gaps := [month_name(month) for month in months.filter(posts == 0, *around)["x"]]:
        more = [count_phrase(len(gaps) - _GAPS_NAMED, "other month")] if len(gaps) > _GAPS_NAMED else []
        yield f"There is no post in {join_with_and([*gaps[:_GAPS_NAMED], *more])}, so data may be missing."


@figure(
    "Activity over time",
    "Posts in each month, or each day of a short study, and the users who made them. The first and the last "
    "may be incomplete.",
    needs="The posts span too few days to show a course.",
)
def activity_by_month(monthly_activity: Query, posts: Query) -> list[Chart]:
    """Plot the posts and the active users of each month, or of each day in a short study."""
    months = _monthly_totals(monthly_activity)
    series, time_axis = months, Axis("Month", is_month=True)
    if len(months) < MIN_POINTS:
        series = _daily_activity(posts)
        time_axis = Axis(f"Days from {series['day'][0]}, UTC", is_whole=True)
    panels = plot(time_axis, Axis("Posts", is_whole=True), line=series.rename({"posts": "y"}))
    if max(series["users"]) > 1:
        panels += plot(time_axis, Axis("Users who posted", is_whole=True), line=series.rename({"users": "y"}))
    return panels


def _monthly_totals(monthly_activity: Query) -> pl.DataFrame:
    """Return x (the month), posts and users for every month, including empty ones."""
    return sql(
        """WITH totals AS (
            SELECT (month || '-01')::DATE AS day, sum(posts)::BIGINT AS posts, count(*) AS users
            FROM activity GROUP BY ALL),
        calendar AS (SELECT unnest(generate_series(min(day), max(day), INTERVAL 1 MONTH)) AS day FROM totals)
        SELECT strftime(day, '%Y-%m') AS x, coalesce(posts, 0) AS posts, coalesce(users, 0) AS users
        FROM calendar LEFT JOIN totals USING (day) ORDER BY x""",
        activity=monthly_activity,
    ).pl()


def _daily_activity(posts: Query) -> pl.DataFrame:
    """Return day, x (days since the first), posts and users for every UTC day, including empty ones."""
    return sql(
        """WITH totals AS (
            SELECT make_timestamp(epoch_us(posted_at))::DATE AS day, count(*) AS posts,
                count(DISTINCT user_id) AS users
            FROM posts GROUP BY ALL),
        calendar AS (
            SELECT unnest(generate_series(min(day), max(day), INTERVAL 1 DAY))::DATE AS day FROM totals)
        SELECT day, day - min(day) OVER () AS x, coalesce(posts, 0) AS posts, coalesce(users, 0) AS users
        FROM calendar LEFT JOIN totals USING (day) ORDER BY x""",
        posts=posts,
    ).pl()


SECTION = ReportSection(
    "data",
    "What is in the data?",
    "A post is one bookmark that one user saved, with its tags, or a message that has no link. A user who "
    "follows another is their fan.",
    position=10,
    findings=(size, concentration, pace),
    exhibits=(activity_by_month,),
)
