"""The tags that tell two studies apart."""

from collections.abc import Iterator, Sequence

import polars as pl

from delicious_assets.compute.engine import literal, sql, union
from delicious_assets.mining.communities.distinctive import distinctive_tags
from delicious_assets.report.comparison.curves import colours
from delicious_assets.report.comparison.side import Side
from delicious_assets.views.axes import Axis
from delicious_assets.views.charts import bars
from delicious_assets.views.exhibits import MAX_ROWS, Chart, figure, listing, out_of
from delicious_assets.views.words import counted, isolated, joined, quoted

_NAMED, _DRAWN = 3, 10


def telling_tags(sides: Sequence[Side]) -> pl.DataFrame:
    """Each side's distinctive tags, with their `share` of its tagging users, and the `other_share`."""
    # These tags hold users' names. Set beside a pseudonym's, a real name's count would give it away.
    hides_names = any(side.settings.posts.pseudonymize for side in sides)
    kept = "NOT regexp_matches(tag, '^(for|via):.')" if hides_names else "true"
    uses = union(
        sql(f"SELECT {literal(side.letter)} AS side, user_id, tag FROM t WHERE {kept}", t=side.user_tags)
        for side in sides
    )
    a, b = (sql("SELECT count(DISTINCT user_id) FROM t", t=side.user_tags).value() for side in sides)
    own = pl.when(side=sides[0].letter).then(a).otherwise(b)
    return distinctive_tags(uses).with_columns(
        share=pl.col("users") / own, other_share=pl.col("other_users") / (a + b - own)
    )


def sentences(tags: pl.DataFrame, sides: Sequence[Side]) -> Iterator[str]:
    if tags.is_empty():
        yield "No tag tells the two apart beyond chance."
        return
    for side in sides:
        own = tags.filter(side=side.letter)["tag"]
        lead = f", led by {joined(map(quoted, own[:_NAMED]))}" if len(own) else ""
        count = counted(len(own), "tag") if len(own) else "No tag"
        yield f"{count} {'are' if len(own) > 1 else 'is'} typical of {side.letter}{lead}."


@figure(
    "The most telling tags",
    "The bar is the share of the study's tagging users who use the tag. The line within it is that share in "
    "the other study.",
)
def leading_tags(tags: pl.DataFrame, sides: Sequence[Side]) -> list[Chart]:
    drawn = tags.filter(pl.int_range(pl.len()).over("side") < _DRAWN)
    top = 1.2 * max([*drawn["share"], *drawn["other_share"]], default=1)
    panels = []
    for side in sides:
        own = drawn.filter(side=side.letter)
        labels = [f"{place}. {isolated(tag, 22)}" for place, tag in enumerate(own["tag"], 1)]
        rows = own.select(value="share", low=0.0, high="other_share", series=pl.lit(side.label))
        panels += bars(
            rows.with_columns(label=pl.Series(labels, dtype=pl.String)),
            Axis("Share of users", domain=(0, top)),
            title=side.label,
            colours=colours(sides),
        )
    return panels


@listing(
    "Tags that tell them apart",
    "The ratio is how many times as likely a user is to have the tag as one in the other study who has as "
    "many tags. q is the false discovery rate at which it is found.",
)
def tag_list(tags: pl.DataFrame, sides: Sequence[Side]) -> pl.DataFrame:
    """The two sides' tags in turn, the most telling first."""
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
    return out_of(rows, len(tags))
