"""Finds and shows the tags that tell two studies apart."""

from collections.abc import Iterator, Sequence
from itertools import permutations

import polars as pl

from delicious_assets.compute.engine import literal, sql, union
from delicious_assets.mining.communities.distinctive import distinctive_tags
from delicious_assets.mining.periods.shares import is_unused
from delicious_assets.report.comparison.curves import side_colours
from delicious_assets.report.comparison.side import Side
from delicious_assets.views.axes import Axis
from delicious_assets.views.charts import bars
from delicious_assets.views.exhibits import MAX_ROWS, Chart, figure, listing, with_total
from delicious_assets.views.words import count_phrase, isolate_bidi, join_with_and, quoted

_TAGS_NAMED, _TAGS_DRAWN = 3, 10


def contrast_tags(sides: Sequence[Side]) -> pl.DataFrame:
    """Return the tags that are significantly more common in one study than in the other.

    The columns are those of `distinctive_tags`, with the `share` of that study's tagging users who use the
    tag and the `other_share` in the other study. `is_own` marks a tag that the other study does not use, and
    `is_new` such a tag of a study that starts after the other has ended.
    """
    # The for: and via: tags hold users' names. Matching counts could link a pseudonym to a real name.
    hides_names = any(side.settings.posts.pseudonymize for side in sides)
    condition = "NOT regexp_matches(tag, '^(for|via):.')" if hides_names else "true"
    uses = union(
        sql(f"SELECT {literal(side.letter)} AS side, user_id, tag FROM t WHERE {condition}", t=side.user_tags)
        for side in sides
    )
    a, b = (sql("SELECT count(DISTINCT user_id) FROM t", t=side.user_tags).value() for side in sides)
    own_users = pl.when(side=sides[0].letter).then(a).otherwise(b)
    tags = distinctive_tags(uses).with_columns(
        share=pl.col("users") / own_users, other_share=pl.col("other_users") / (a + b - own_users)
    )
    return pl.concat(
        _mark_vocabulary(tags.filter(side=side.letter), side, other) for side, other in permutations(sides)
    )


def _mark_vocabulary(tags: pl.DataFrame, side: Side, other: Side) -> pl.DataFrame:
    """Add `is_own` and `is_new` to one study's distinctive tags."""
    text = """SELECT coalesce(sum(posts), 0)::BIGINT AS posts
              FROM wanted LEFT JOIN (FROM t SEMI JOIN wanted USING (tag)) USING (tag)
              GROUP BY place ORDER BY place"""
    wanted = tags.select("tag").with_row_index("place")
    own_posts, other_posts = (
        pl.lit(sql(text, wanted=wanted, t=s.user_tags).pl()["posts"]) for s in (side, other)
    )
    is_own = is_unused(other_posts, own_posts * other.total("posts_per_user") / side.total("posts_per_user"))
    is_later = sql(
        "SELECT (SELECT min(posted_at) FROM own) > (SELECT max(posted_at) FROM other)",
        own=side.posts,
        other=other.posts,
    ).value()
    return tags.with_columns(is_own=is_own, is_new=is_own & is_later)


def summary_sentences(tags: pl.DataFrame, sides: Sequence[Side]) -> Iterator[str]:
    """Yield sentences that count each study's distinctive tags and its own vocabulary, and name a few."""
    if tags.is_empty():
        yield "No tag tells the two apart beyond chance."
        return
    for side, other in permutations(sides):
        typical, new = (tags.filter(side=side.letter, is_new=is_new) for is_new in (False, True))
        yield _count_sentence(typical["tag"], f"typical of {side.letter}")
        if own := typical["is_own"].sum():
            yield f"{other.letter} does not use {own:,} of them, so only the vocabulary may differ."
        if len(new):
            yield _count_sentence(
                new["tag"], f"new vocabulary in {side.letter}, which need not mean a new interest"
            )


def _count_sentence(tags: pl.Series, predicate: str) -> str:
    """Return a sentence that says how many tags are something, and names the first few."""
    lead = f", led by {join_with_and(map(quoted, tags[:_TAGS_NAMED]))}" if len(tags) else ""
    count = count_phrase(len(tags), "tag") if len(tags) else "No tag"
    return f"{count} {'are' if len(tags) > 1 else 'is'} {predicate}{lead}."


@figure(
    "The most telling tags",
    "The bar is the share of the study's tagging users who use the tag. The line within it is that share in "
    "the other study. New vocabulary is left out.",
)
def leading_tags(tags: pl.DataFrame, sides: Sequence[Side]) -> list[Chart]:
    """Return a bar chart for each study of the share of users who use its most distinctive tags."""
    drawn = tags.filter(is_new=False).filter(pl.int_range(pl.len()).over("side") < _TAGS_DRAWN)
    top = 1.2 * max([*drawn["share"], *drawn["other_share"]], default=1)
    panels = []
    for side in sides:
        own = drawn.filter(side=side.letter)
        labels = [f"{place}. {isolate_bidi(tag, 22)}" for place, tag in enumerate(own["tag"], 1)]
        rows = own.select(value="share", low=0.0, high="other_share", series=pl.lit(side.label))
        panels += bars(
            rows.with_columns(label=pl.Series(labels, dtype=pl.String)),
            Axis("Share of users", domain=(0, top)),
            title=side.label,
            colours=side_colours(sides),
        )
    return panels


@listing(
    "Tags that tell them apart",
    "The ratio is how many times as likely a user is to have the tag as one in the other study who has as "
    "many tags. q is the false discovery rate at which it is found.",
)
def tag_list(tags: pl.DataFrame, sides: Sequence[Side]) -> pl.DataFrame:
    """List the distinctive tags, alternating between the two studies, the most distinctive first."""
    is_first = pl.col("side") == sides[0].letter
    rows = (
        tags.sort(pl.int_range(pl.len()).over("side"), "side")
        .head(MAX_ROWS)
        .select(
            pl.col("tag").alias("Tag"),
            pl.when(~pl.col("is_new")).then("side").alias("Typical of"),
            pl.when(is_first).then("users").otherwise("other_users").alias(f"Users in {sides[0].letter}"),
            pl.when(is_first).then("other_users").otherwise("users").alias(f"Users in {sides[1].letter}"),
            pl.when(pl.col("other_users") > 0).then(pl.col("ratio").round(1)).alias("Ratio"),
            q=pl.col("q_value").clip(1e-300),
            Vocabulary=pl.when("is_new")
            .then("new in " + pl.col("side"))
            .when("is_own")
            .then("only in " + pl.col("side")),
        )
    )
    return with_total(rows, len(tags))
