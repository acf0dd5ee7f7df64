"""This module gives the tags of a map their topics' colours, which are the same on every map."""

import polars as pl

from delicious_assets.views.colours import GREY, GROUP_COLOURS, group_colour
from delicious_assets.views.pictures import OTHER_TOPICS
from delicious_assets.views.widths import make_labels_unique
from delicious_assets.views.words import join_labels


def with_topic_colours(tags: pl.DataFrame) -> pl.DataFrame:
    """Replace each tag's `topic` and that topic's `top_tags` by a `series` for the legend and a `colour`."""
    coloured = tags.filter(pl.col("topic") <= len(GROUP_COLOURS)).drop_nulls("top_tags")
    leaders = dict(coloured.sort("topic").select("topic", "top_tags").rows())
    labels = make_labels_unique(f"{join_labels(own[:3])}, …" for own in leaders.values())
    series = dict(zip(leaders, labels, strict=True))
    return tags.drop("topic", "top_tags").with_columns(
        series=pl.Series(series.get(topic, OTHER_TOPICS) for topic in tags["topic"]),
        colour=pl.Series(group_colour(topic) if topic in series else GREY for topic in tags["topic"]),
    )
