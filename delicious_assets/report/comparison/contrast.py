"""Finds and shows the tags that tell two studies apart."""

from collections.abc import Iterator, Sequence

import polars as pl

from delicious_assets.compute.engine import literal, sql, union
from delicious_assets.mining.communities.distinctive import distinctive_tags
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
    tag and the `other_share` in the other study.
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
    return distinctive_tags(uses).with_columns(
        share=pl.col("users") / own_users, other_share=pl.col("other_users") / (a + b - own_users)
    )


def summary_sentences(tags: pl.DataFrame, sides: Sequence[Side]) -> Iterator[str]:
    """Yield a sentence for each study that counts its distinctive tags and names the first few."""
    if tags.is_empty():
        yield "No tag tells the two apart beyond chance."
        return
    for side in sides:
        own = tags.filter(side=side.letter)["tag"]
        lead = f", led by {join_with_and(map(quoted, own[:_TAGS_NAMED]))}" if len(own) else ""
        count = count_phrase(len(own), "tag") if len(own) else "No tag"
        yield f"{count} {'are' if len(own) > 1 else 'is'} typical of {side.letter}{lead}."


@figure(
    "The most telling tags",
    "The bar is the share of the study's tagging users who use the tag. The line within it is that share in "
    "the other study.",
)
def leading_tags(tags: pl.DataFrame, sides: Sequence[Side]) -> list[Chart]:
    """Return a bar chart for each study of the share of users who use its most distinctive tags."""
    drawn = tags.filter(pl.int_range(pl.len()).over("side") < _TAGS_DRAWN)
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
            pl.col("side").alias("Typical of"),
            pl.when(is_first).then("users").otherwise("other_users").alias(f"Users in {sides[0].letter}"),
            pl.when(is_first).then("other_users").otherwise("users").alias(f"Users in {sides[1].letter}"),
            pl.when(pl.col("other_users") > 0).then(pl.col("ratio").round(1)).alias("Ratio"),
            q=pl.col("q_value").clip(1e-300),
        )
    )
    return with_total(rows, len(tags))
