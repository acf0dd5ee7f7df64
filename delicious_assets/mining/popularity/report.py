"""Builds the report's section on what is popular (Chen et al. 2008, section 3.1)."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.common.tag_ranking import robust_tag_counts
from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.views import pictures
from delicious_assets.views.addresses import address
from delicious_assets.views.exhibits import (
    TOTAL,
    Chart,
    ReportSection,
    figure,
    finding,
    listing,
    top_rows,
    with_links,
)
from delicious_assets.views.headlines import MIN_COUNT, Headline
from delicious_assets.views.words import count_phrase, join_with_and, percent, quoted

_NOTICEABLE_SHARE = 0.01


@finding("There is no tag to rank", because="No post has a tag.")
def leading_tags(tag_popularity: Query, user_tags: Query, user_popularity: Query) -> Iterator[str]:
    """Yield sentences that name the three most used tags, and any account that made most of a top tag's
    posts.
    """
    plain, robust = _top_tags(tag_popularity, 3), _top_tags(robust_tag_counts(tag_popularity), 3)
    if plain["posts"][0] == 1:
        yield "No tag was used more than once."
        return
    heaviest = sql(
        """SELECT tag, user_id, used.posts / leading_tags.posts AS share
        FROM user_tags used JOIN leading_tags USING (tag) WHERE share > 0.5 ORDER BY share DESC, tag""",
        user_tags=user_tags,
        leading_tags=plain,
    ).pl()
    totals = sql("SELECT count(*) = 1, sum(posts)::BIGINT FROM t WHERE posts > 0", t=user_popularity)
    has_one_user, all_posts = totals.pl().row(0)
    is_plain = plain.equals(robust) or (plain["tag"].equals(robust["tag"]) and heaviest.is_empty())
    leaders = (plain if is_plain else robust).rows()
    named = join_with_and(f"{quoted(tag, 30)} ({count_phrase(posts, 'post')})" for tag, posts in leaders)
    sentence = f"The most used {'tags are' if len(leaders) > 1 else 'tag is'} {named}"
    sentence += "." if is_plain else ", not counting each tag’s heaviest user."
    top, posts = leaders[0]
    bars = [(quoted(tag, 30), count) for tag, count in leaders]
    headline = Headline(sentence, effect=posts / all_posts, link=address("tag", top), bars=bars)
    yield headline if posts >= MIN_COUNT else sentence
    for (user,), own in () if has_one_user else heaviest.group_by("user_id", maintain_order=True):
        least = "" if percent(own["share"][0]) == percent(own["share"][-1]) else "at least "
        yield (
            f"Counting every post, the top three include {join_with_and(map(quoted, own['tag']))}, "
            f"but one account, {quoted(str(user))}, made {least}{percent(own['share'][-1])} of those posts."
        )


def _top_tags(tags: Query, count: int) -> pl.DataFrame:
    """Return tag and posts of the `count` most used tags."""
    return sql(
        f"SELECT tag, posts FROM t WHERE posts > 0 ORDER BY posts DESC, tag LIMIT {count}", t=tags
    ).pl()


@finding("There is no bookmark to rank", because="No post has a link.")
def leading_bookmark(bookmark_popularity: Query, user_popularity: Query, posts: Query) -> Iterator[str]:
    """Yield a sentence on the most saved bookmark, and on the share of bookmarks with one saver."""
    leaders = sql(
        """SELECT min(coalesce(title, bookmark)), max(users), count(*)
        FROM t WHERE users = (SELECT max(users) FROM t)""",
        t=bookmark_popularity,
    )
    name, users, tied = leaders.pl().row(0)
    if users == 1:
        if sql("SELECT count(*) > 1 FROM t WHERE posts > 0", t=user_popularity).value():
            yield "No bookmark was saved by more than one user."
        return
    lead = f"The most saved bookmark, {quoted(name)}, has"
    if tied > 1:
        lead = f"The {tied:,} most saved bookmarks each have"
    yield f"{lead} {users:,} savers{_single_saver_clause(bookmark_popularity, user_popularity, posts)}."


def _single_saver_clause(bookmarks: Query, users: Query, posts: Query) -> str:
    """Return a clause that gives the share of bookmarks with one saver, or '' if there are none.

    The bookmarks of the busiest account are left out if they change that share noticeably.
    """
    busiest = sql("SELECT user_id FROM t ORDER BY posts DESC, user_id LIMIT 1", t=users).value()
    total, once, own = (
        sql(
            f"""SELECT count(*), count(*) FILTER (users = 1), count(own.bookmark) FILTER (users = 1)
            FROM bookmarks LEFT JOIN (FROM posts WHERE user_id = {literal(busiest)}) own USING (bookmark)""",
            bookmarks=bookmarks,
            posts=posts,
        )
        .pl()
        .row(0)
    )
    share, without = once / total, (once - own) / (total - own)
    if share - without < _NOTICEABLE_SHARE:
        return f"; {percent(share)} of bookmarks have only one" if once else ""
    apart = f"apart from {own:,} that only {quoted(busiest)} saved"
    return f"; {apart}, {percent(without)} of bookmarks have only one"


@finding("")
def leading_message(message_popularity: Query) -> Iterator[str]:
    """Yield a sentence on the message that most users reposted or linked to."""
    leaders = sql(
        "SELECT min(text), max(users), count(*) FROM t WHERE users = (SELECT max(users) FROM t)",
        t=message_popularity,
    )
    text, users, tied = leaders.pl().row(0)
    lead = f"The most shared message{f', {quoted(text)},' if text else ''} was"
    if tied > 1:
        lead = f"The {tied:,} most shared messages were each"
    yield f"{lead} posted, reposted or linked to by {users:,} users."


@finding("There is no user to rank")
def leading_user(user_popularity: Query, accounts: Query) -> Iterator[str]:
    """Yield sentences on the most followed user, the share of users without fans, and a crawl's coverage."""
    leaders = sql(
        """SELECT min(user_id) FILTER (rank = 1), max(fans), count(*) FILTER (rank = 1),
            count(*) FILTER (fans = 0) / count(fans) FROM t""",
        t=user_popularity,
    )
    user, fans, tied, share_without_fans = leaders.pl().row(0)
    if not fans:
        yield from _crawl_coverage_sentences(user_popularity, accounts) or [
            "Without follows, users cannot be ranked by their fans."
        ]
        return
    lead = f"The most followed user, {quoted(user)}, has"
    if tied > 1:
        lead = f"The {tied:,} most followed users each have"
    rest = (
        f"{percent(share_without_fans)} of users have none"
        if share_without_fans
        else "every user has at least one"
    )
    yield f"{lead} {count_phrase(fans, 'fan')}; {rest}."
    yield from _crawl_coverage_sentences(user_popularity, accounts)


def _crawl_coverage_sentences(user_popularity: Query, accounts: Query) -> list[str]:
    """Say for how many crawled users the fans and follows are known. The list is empty without a crawl."""
    counts = sql(
        """SELECT count(*), count(fans), count(*) FILTER (has_whole_list)
           FROM accounts SEMI JOIN (FROM users WHERE posts > 0) USING (user_id)
           WHERE has_whole_list IS NOT NULL""",
        accounts=accounts,
        users=user_popularity,
    )
    users, stated, whole = counts.pl().row(0)
    if not users:
        return []
    fans, among = "Fans are counted only among users whose follows were crawled in full.", f" of {users:,}"
    if stated:
        fans, among = (
            f"Fans are the site's own counts, known for {stated:,} of the {users:,} users crawled.",
            "",
        )
    return [
        f"{fans} Follows were read in full for {whole:,}{among} ({percent(whole / users)}), and the analyses "
        "of ties and communities judge only those."
    ]


@listing(
    "The most followed users",
    "By their fans, then their posts. Equal fans share a rank.",
    paper="Table 1 runs from 2,244 fans down to 682.",
)
def users(user_popularity: Query) -> pl.DataFrame:
    """List the users with the most fans."""
    return top_rows(
        """SELECT user_id AS "User", rank AS "Rank", fans AS "Fans", posts AS "Posts", top_tags AS "Top tags"
        FROM t WHERE fans > 0 ORDER BY rank, posts DESC, user_id""",
        t=user_popularity,
    )


@listing(
    "The most saved bookmarks",
    "By the users who saved them, where there are several.",
    paper="Table 2 runs from 30,239 users down to 19,941.",
)
def bookmarks(bookmark_popularity: Query, titles: Query) -> pl.DataFrame:
    """List the bookmarks with the most savers, with their titles and links."""
    rows = top_rows(
        """SELECT bookmark AS "Bookmark", users AS "Users", top_tags AS "Top tags"
        FROM t WHERE users > 1 ORDER BY users DESC, bookmark""",
        t=bookmark_popularity,
    )
    return with_links(rows, titles)


@listing("The most shared messages", "By the users who posted, reposted or linked to them.")
def shared_messages(message_popularity: Query, titles: Query) -> pl.DataFrame:
    """List the messages that most users shared, with their text."""
    rows = top_rows(
        """SELECT bookmark AS "Bookmark", users AS "Users", top_tags AS "Top tags"
        FROM t ORDER BY users DESC, bookmark""",
        t=message_popularity,
    )
    return with_links(rows, titles).rename({"Bookmark": "Message"})


@listing(
    "The most used tags",
    "By the posts that carry them, whoever made them. A tag with many posts and few users is a few people's "
    "habit, or a flood.",
    paper="Table 3 has design at 223,971 posts. Some of that table's counts, such as three billion for "
    "isbn, cannot be right.",
)
def tags(tag_popularity: Query) -> pl.DataFrame:
    """List the tags with the most posts."""
    rows = top_rows(
        """SELECT tag AS "Tag", posts AS "Posts", bookmarks AS "Bookmarks", users AS "Users",
            other_posts AS "Without its heaviest user"
        FROM t ORDER BY posts DESC, tag""",
        t=tag_popularity,
    )
    # One person's tags have as many bookmarks as posts.
    return rows if max(rows["Users"]) > 1 else rows.select("Tag", "Posts", TOTAL)


_CLOUD_TAGS = 60


@figure(
    "The tag cloud",
    f"Up to {_CLOUD_TAGS} tags in alphabetical order. The larger a tag, the more posts carry it. Once "
    "tags are shared, each one's heaviest user is not counted, so that no account can fill the cloud.",
    paper="Figure 2 is led by design, blog, tools and webdesign.",
    columns=1,
    asset="tag_popularity",
)
def tag_cloud(tag_popularity: Query) -> list[Chart]:
    """Draw the most used tags as a cloud, sized by their posts without each tag's heaviest user."""
    return [pictures.cloud(_top_tags(robust_tag_counts(tag_popularity), _CLOUD_TAGS), "Posts that count")]


SECTION = ReportSection(
    "popular",
    "What is popular?",
    "Tags are ranked by the posts that carry them, bookmarks by the users who saved them, and users by their "
    "fans.",
    position=20,
    findings=(leading_tags, leading_bookmark, leading_message, leading_user),
    exhibits=(tag_cloud, tags, bookmarks, shared_messages, users),
)
