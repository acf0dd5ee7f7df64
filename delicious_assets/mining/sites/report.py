"""Adds the sites to the report's section on what is popular."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.mining.sites.tables import SITE_RANKING
from delicious_assets.views.addresses import address
from delicious_assets.views.exhibits import ReportSection, finding, listing, top_rows
from delicious_assets.views.headlines import MIN_COUNT, Headline
from delicious_assets.views.words import count_phrase, join_with_and, quoted


@finding("")
def leading_sites(site_popularity: Query) -> Iterator[str]:
    """Yield a sentence on the number of sites, and on the three that most users linked to."""
    leaders = sql(f"SELECT site, users, posts FROM t ORDER BY {SITE_RANKING} LIMIT 3", t=site_popularity).pl()
    total, all_posts = sql("SELECT count(*), sum(posts)::BIGINT FROM t", t=site_popularity).pl().row(0)
    # Where no site has a second user, as in one person's export, only the posts tell sites apart.
    noun = "user" if leaders["users"][0] > 1 else "post"
    counts = [(quoted(site, 30), count) for site, count in leaders["site", f"{noun}s"].rows()]
    named = join_with_and(f"{site} ({count_phrase(count, noun)})" for site, count in counts)
    if total == 1:
        yield f"The links lead to one site, {named}."
        return
    sentence = f"The links lead to {total:,} sites. Those with the most {noun}s are {named}."
    share, link = leaders["posts"][0] / max(all_posts, 1), address("site", leaders["site"][0])
    yield Headline(sentence, effect=share, link=link, bars=counts) if counts[0][1] >= MIN_COUNT else sentence


@listing(
    "The most linked sites",
    "By the users who linked to them. A site with many posts and few users is a few people's habit, or a "
    "promotion.",
)
def sites(site_popularity: Query) -> pl.DataFrame:
    """List the sites with the most users."""
    rows = top_rows(
        f"""SELECT site AS "Site", users AS "Users", posts AS "Posts",
            other_posts AS "Without its heaviest user", uses AS "With repeats"
        FROM t ORDER BY {SITE_RANKING}""",
        t=site_popularity,
    )
    return rows.drop("With repeats") if (rows["Posts"] == rows["With repeats"]).all() else rows


SECTION = ReportSection("popular", position=21, findings=(leading_sites,), exhibits=(sites,))
