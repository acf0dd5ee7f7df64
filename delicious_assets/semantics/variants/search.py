"""This module tests whether tags that are spelt alike are used more alike than unrelated tags are."""

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.false_discovery import q_values
from delicious_assets.compute.sparse import Array
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.variants.settings import DEFAULTS, VariantSettings
from delicious_assets.semantics.variants.spelling import find_look_alikes
from delicious_assets.semantics.variants.usage import TagContexts

_NULL_SAMPLE_SIZE = 200
_REASON_BY_KIND = {
    "spelling": "The same letters but for marks, spaces or accents",
    "plural": "Singular and plural",
}


class TagVariants(Result):
    """This result holds the variants that were found, and every look-alike pair that was tested."""

    variants: pl.DataFrame
    """These are the rows of `tag_variants`."""
    look_alikes: pl.DataFrame
    """These are the rows of `tag_look_alikes`."""


@analysis(posts="user_id bookmark tags", counts="tag posts bookmarks users")
def tag_variants(
    posts: Rows, counts: Rows | None = None, *, settings: VariantSettings = DEFAULTS, seed: int = 0
) -> TagVariants:
    """Find the tags that are spellings of one tag. `counts` is the table `tag_popularity`, if you have it.

    A variant must be used more like its main tag than other tags are that have as many bookmarks as the
    variant. A high similarity is also enough, because in a small vocabulary many of those others have the
    same topic.
    """
    tags = sql("FROM counts ORDER BY tag", counts=_count_tags(posts) if counts is None else counts).pl()
    if tags.is_empty() or (all_pairs := find_look_alikes(tags)).is_empty():
        raise TooLittleData("No two tags are spelt alike.")
    pairs, random = all_pairs.head(settings.max_pairs), np.random.default_rng(seed)
    tag, variant = (tags["tag"].search_sorted(pairs[name]).to_numpy() for name in ("tag", "variant"))
    null_tags = _sample_equally_common_tags(tags["bookmarks"].to_numpy(), variant, random)
    # The control pairs each variant with an unrelated tag that is as common as its main tag.
    control_choices = _sample_equally_common_tags(tags["bookmarks"].to_numpy(), tag, random)
    is_related = (control_choices == tag[:, None]) | (control_choices == variant[:, None])
    control = control_choices[
        np.arange(len(tag)), (random.random(control_choices.shape) - is_related).argmax(axis=1)
    ]
    usage = TagContexts(
        posts, tags, np.unique(np.concatenate([tag, variant, control, null_tags.ravel()])), seed
    )

    def test_against(main: Array) -> tuple[Array, Array, Array]:
        """Test each variant against its `main` tag. Return the similarities, q-values and which pass."""
        observed = usage.similarity(variant, main)
        null_similarity = usage.similarity(null_tags.ravel(), np.repeat(main, null_tags.shape[1])).reshape(
            null_tags.shape
        )
        is_other = (null_tags != variant[:, None]) & (null_tags != main[:, None])
        p = (1 + (is_other & (null_similarity >= observed[:, None])).sum(axis=1)) / (1 + is_other.sum(axis=1))
        q = q_values(p)
        return observed, q, (q <= settings.false_discovery_rate) | (observed >= settings.sure_similarity)

    (similarity, q, passes), (control_similarity, _, control_passes) = (
        test_against(tag),
        test_against(control),
    )
    pairs = pairs.with_columns(
        similarity=similarity,
        q_value=q,
        is_variant=passes,
        control_similarity=control_similarity,
        control_passes=control_passes,
    )
    reason = pl.format(
        "{}, and given to like bookmarks (cosine {}).",
        pl.col("kind").replace(_REASON_BY_KIND),
        pl.col("similarity").round(2),
    )
    variants = pairs.filter("is_variant").select(
        "tag", "variant", "users", "variant_users", "similarity", "q_value", reason=reason
    )
    limit_note = (
        f"Of {len(all_pairs):,} look-alikes, the {len(pairs):,} most used were tested (variants.max_pairs)."
    )
    note = limit_note if len(pairs) < len(all_pairs) else None
    empty_note = "No tags that look alike are used more alike than unrelated tags."
    return TagVariants(
        variants, pairs, notes=collect_notes(variants=note if len(variants) else empty_note, look_alikes=note)
    )


def _count_tags(posts: Rows) -> Rows:
    """Count each tag's posts, distinct bookmarks and distinct users."""
    return sql(
        """SELECT tag, count(*) AS posts, count(DISTINCT bookmark) AS bookmarks,
               count(DISTINCT user_id) AS users
           FROM (SELECT *, unnest(tags::VARCHAR[]) AS tag FROM posts) GROUP BY ALL""",
        posts=posts,
    )


def _sample_equally_common_tags(bookmark_counts: Array, tags: Array, random: np.random.Generator) -> Array:
    """Return, for each of `tags`, a row of the codes of random tags with about as many bookmarks.

    They have as many or a few more, which is conservative because commoner tags look more alike. All rows
    come from one pool with a few hundred tags for each doubling of the count, however large the vocabulary
    is.
    """
    shuffled = random.permutation(len(bookmark_counts))
    bands = np.log2(bookmark_counts[shuffled]).astype(int)
    pool = np.concatenate([shuffled[bands == band][:_NULL_SAMPLE_SIZE] for band in np.unique(bands)])
    pool, width = pool[np.argsort(bookmark_counts[pool], kind="stable")], min(_NULL_SAMPLE_SIZE, len(pool))
    first = np.searchsorted(bookmark_counts[pool], bookmark_counts[tags]).clip(max=len(pool) - width)
    return np.asarray(pool[first[:, None] + np.arange(width)])
