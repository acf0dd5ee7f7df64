"""Names topics and communities after their leading tags, and says in words whether each is stable."""

from collections.abc import Sequence

import polars as pl

from delicious_assets.views.addresses import Subject, address
from delicious_assets.views.lookups import Link

STABILITY_SQL = "if(is_stable, 'stable', 'unstable')"
STABILITY_CAPTION = "A stable group comes out much the same from most random starts of the search."

_TAGS_IN_A_NAME, _TAG_LENGTH = 3, 40


def with_names(groups: pl.DataFrame, subject: Subject, tags: str) -> pl.DataFrame:
    """Add each group's `name` and its `slug` for addresses, both unique, from the list column `tags`.

    The column named `subject` has the groups' numbers. Names are made when they are shown, so that they lose
    a withdrawn tag when its list does.
    """
    number, leading = pl.col(subject), pl.col(tags).list.head(_TAGS_IN_A_NAME)
    name, slug, has_tags = pl.col("name"), pl.col("slug"), leading.list.len() > 0
    named = groups.sort(subject).with_columns(
        name=pl.when(has_tags)
        .then(leading.list.join(", "))
        .otherwise(f"{subject.capitalize()} " + number.cast(str)),
        slug=leading.list.eval(_slug_of(pl.element())).list.join("-"),
    )
    # An address of digits alone would be taken for a group's number.
    is_clear = name.is_first_distinct() & slug.is_first_distinct() & ~slug.str.contains("^[0-9]+$")
    return named.with_columns(
        name=pl.when(is_clear | ~has_tags).then(name).otherwise(pl.format("{} ({})", name, number)),
        slug=pl.when(~has_tags)
        .then(number.cast(str))
        .when(is_clear)
        .then(slug)
        .otherwise(pl.format("{}.{}", slug, number)),
    )


def group_holding(slug: str, holdings: pl.DataFrame) -> int | None:
    """Return the group that holds most of the tags in an outdated slug, or None if no group holds any.

    `holdings` has group and tag, the strongest claim first. A tie goes to the holder of the earlier tag.
    """
    words = pl.DataFrame({"word": slug.partition(".")[0].split("-")}).with_row_index("place")
    held = holdings.with_row_index("claim").with_columns(word=_slug_of(pl.col("tag"))).join(words, "word")
    votes = held.group_by("group").agg(pl.n_unique("word"), pl.min("place", "claim"))
    return next(iter(votes.sort("word", "place", "claim", descending=[True, False, False])["group"]), None)


def describe_stability(main: Sequence[bool], groups: int) -> str:
    """Return a sentence on how many of the largest groups are stable. `main` says so for each of them."""
    stable = sum(main)
    if len(main) == 1:
        return f"The largest group is {'stable' if stable else 'unstable'}."
    count = "all" if stable == len(main) else f"{stable:,}" if stable else "none"
    which = f"the {groups:,}" if len(main) == groups else f"the largest {len(main):,}"
    return f"Of {which}, {count} {'are' if stable > 1 else 'is'} stable across random starts."


def group_link(subject: Subject) -> Link:
    """Return the link of a column to the page of its row's group, for rows that have a `slug`."""
    return lambda row: address(subject, row["slug"])


def _slug_of(tag: pl.Expr) -> pl.Expr:
    """Replace a tag's spaces and punctuation by underscores, which leaves hyphens and dots as separators."""
    return tag.str.replace_all(r"[^\pL\pM\pN\pS#]+", "_").str.head(_TAG_LENGTH)
