"""This part of the report shows the variant spellings of tags."""

from collections.abc import Iterator

import polars as pl

from delicious_assets.compute.engine import Query
from delicious_assets.views.axes import Axis
from delicious_assets.views.charts import plot
from delicious_assets.views.colours import BLUE, GREY
from delicious_assets.views.exhibits import Chart, ReportSection, figure, finding, listing, top_rows
from delicious_assets.views.words import count_phrase, quoted

_SERIES = {"Spelt alike": BLUE, "Unrelated": GREY}


@finding("")
def spellings(tag_look_alikes: Query) -> Iterator[str]:
    """Yield a sentence on how many look-alike pairs are variants, and how many control pairs passed."""
    pairs = tag_look_alikes.pl().sort("variant_users", "variant", descending=[True, False])
    found, tested = pairs.filter("is_variant"), count_phrase(len(pairs), "pair")
    if found.is_empty():
        yield f"Among {tested} of tags that are spelt alike, none are used alike enough to be one tag."
        return
    yield (
        f"Among {tested} of tags that are spelt alike, {len(found):,} are used as one tag, such as "
        f"{quoted(found['variant'][0])} and {quoted(found['tag'][0])}. Of as many unrelated pairs, "
        f"{pairs['control_passes'].sum() or 'none'} passed the same test."
    )


@figure(
    "Whether tags that are spelt alike are used alike",
    "The share of pairs whose bookmarks have at least such similar tags and words. The control sets "
    "each variant beside a random tag, about as common as its own.",
    columns=1,
)
def variant_use(tag_look_alikes: Query) -> list[Chart]:
    """Draw the share of look-alike pairs, and of control pairs, that reach each similarity."""
    pairs, steps = tag_look_alikes.pl(), [step / 20 for step in range(21)]
    curves = pl.DataFrame(
        {"series": series, "x": x, "y": (pairs[column] >= x).mean()}
        for series, column in zip(_SERIES, ("similarity", "control_similarity"), strict=True)
        for x in steps
    )
    return plot(Axis("Similarity in use"), Axis("Share of pairs"), line=curves, colours=_SERIES)


@listing(
    "Spellings of one tag",
    "Most used first. To merge them, paste what `delicious suggest --aliases` prints into study.toml.",
)
def variant_list(tag_variants: Query) -> pl.DataFrame:
    """List the variants that have the most users, each beside its main tag."""
    return top_rows(
        """SELECT variant AS "Variant", tag AS "Tag", variant_users AS "Variant's users",
            users AS "Tag's users", similarity AS "Similarity in use"
        FROM t ORDER BY variant_users DESC, variant""",
        t=tag_variants,
    )


@listing(
    "Look-alikes for you to judge",
    "These tags are spelt alike, but their use does not show that they are one tag. Most used first. "
    "`delicious suggest --aliases` prints them all as comments.",
)
def unconfirmed_look_alikes(tag_look_alikes: Query) -> pl.DataFrame:
    """List the most used look-alikes that did not pass the test of use."""
    return top_rows(
        """SELECT variant AS "Look-alike", tag AS "Tag", variant_users AS "Look-alike's users",
            users AS "Tag's users", similarity AS "Similarity in use"
        FROM t WHERE NOT is_variant ORDER BY variant_users DESC, variant""",
        t=tag_look_alikes,
    )


SECTION = ReportSection(
    "vocabulary",
    position=73,
    findings=(spellings,),
    details={"Spellings of one tag": (variant_use, variant_list, unconfirmed_look_alikes)},
)
