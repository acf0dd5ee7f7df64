"""The report's findings and listings about users and posts that distort a tag's network."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.semantics.focus.dominance import dominant_users
from delicious_assets.semantics.measures.claims import MIN_POSTS
from delicious_assets.views.exhibits import ReportSection, finding, listing, top_rows, with_links
from delicious_assets.views.words import count_phrase, percent, quoted

_MAX_NETWORKS_NAMED = 4


@finding("")
def one_account(focus_tags: Query, focus_posts: Query, user_popularity: Query) -> Iterator[str]:
    """Name the focus tags whose network is mostly one account's work, unless there is only one poster."""
    if sql("SELECT count(*) FROM t WHERE posts > 0", t=user_popularity).value() == 1:
        return
    dominant = sql(
        f"""SELECT tag, user_id, post_share, tag_share FROM dominant JOIN focus USING (network)
        WHERE posts >= {MIN_POSTS} ORDER BY rank, post_share DESC""",
        dominant=dominant_users(focus_posts),
        focus=focus_tags,
    ).pl()
    for tag, user, post_share, tag_share in dominant.head(_MAX_NETWORKS_NAMED).rows():
        sole_use = f" and alone used {percent(tag_share)} of its other tags" if tag_share else ""
        yield (
            f"The network of {quoted(tag)} is mostly one account’s: {quoted(user)} made "
            f"{percent(post_share)} of its posts{sole_use}."
        )
    if rest := dominant["tag"][_MAX_NETWORKS_NAMED:].n_unique():
        yield f"The same holds for {count_phrase(rest, 'more focus tag')}."


@listing(
    "Steps in the growth",
    "Jumps in a tag's vocabulary that come from one post or from one user's day. They may be spam, an "
    "import or plain enthusiasm: evidence to review, not guilt.",
)
def steps(growth_steps: Query, titles: Query) -> pl.DataFrame:
    """List the jumps in vocabulary growth, those that added the most tags first."""
    rows = top_rows(
        """SELECT network[5:] AS "Tag", replace(kind, '_', ' ') AS "Kind", user_id AS "User",
            bookmark AS "Bookmark", last_post AS "At post", new_tags AS "New tags"
        FROM t ORDER BY new_tags DESC, network, first_post, kind, user_id, bookmark""",
        t=growth_steps,
    )
    return with_links(rows, titles)


@listing("Posts left out of the networks", "They carry more tags than networks.max_tags allows.")
def oversized(oversized_posts: Query, titles: Query) -> pl.DataFrame:
    """List the posts that have too many tags to enter a network, the largest first."""
    rows = top_rows(
        'SELECT user_id AS "User", bookmark AS "Bookmark", tags AS "Tags" FROM t ORDER BY tags DESC, 1, 2',
        t=oversized_posts,
    )
    return with_links(rows, titles)


SECTION = ReportSection(
    "vocabulary", position=72, findings=(one_account,), details={"Spam and bulk imports": (steps, oversized)}
)
