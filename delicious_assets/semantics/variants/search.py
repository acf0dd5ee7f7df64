"""Tests whether tags that look alike are used more alike than unrelated tags are."""

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.false_discovery import q_values
from delicious_assets.compute.sparse import Array
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.variants.settings import DEFAULTS, VariantSettings
from delicious_assets.semantics.variants.spelling import look_alikes
from delicious_assets.semantics.variants.usage import Usage

_RIVALS = 200
_KINDS = {"spelling": "The same letters but for marks, spaces or accents", "plural": "Singular and plural"}


class TagVariants(Result):
    variants: pl.DataFrame
    """As the table `tag_variants`."""
    look_alikes: pl.DataFrame
    """As `tag_look_alikes`."""


@analysis(posts="user_id bookmark tags", counts="tag posts bookmarks users")
def tag_variants(
    posts: Rows, counts: Rows | None = None, *, settings: VariantSettings = DEFAULTS, seed: int = 0
) -> TagVariants:
    """Find the spellings of one tag. `counts` is the table `tag_popularity`, if it is at hand.

    A variant must be used more like its tag than its rivals are: other tags, on as many bookmarks as itself.
    Where many rivals are of the same topic, as in a small vocabulary, a high similarity is enough.
    """
    tags = sql("FROM counts ORDER BY tag", counts=_counted(posts) if counts is None else counts).pl()
    if tags.is_empty() or (found := look_alikes(tags)).is_empty():
        raise TooLittleData("No two tags are spelt alike.")
    pairs, random = found.head(settings.max_pairs), np.random.default_rng(seed)
    tag, variant = (tags["tag"].search_sorted(pairs[name]).to_numpy() for name in ("tag", "variant"))
    rivals = _rivals(tags["bookmarks"].to_numpy(), variant, random)
    # The control sets each variant beside an unrelated tag that is as common as its own.
    strangers = _rivals(tags["bookmarks"].to_numpy(), tag, random)
    is_related = (strangers == tag[:, None]) | (strangers == variant[:, None])
    stranger = strangers[np.arange(len(tag)), (random.random(strangers.shape) - is_related).argmax(axis=1)]
    usage = Usage(posts, tags, np.unique(np.concatenate([tag, variant, stranger, rivals.ravel()])), seed)

    def tested(main: Array) -> tuple[Array, Array, Array]:
        own = usage.similarity(variant, main)
        theirs = usage.similarity(rivals.ravel(), np.repeat(main, rivals.shape[1])).reshape(rivals.shape)
        is_other = (rivals != variant[:, None]) & (rivals != main[:, None])
        p = (1 + (is_other & (theirs >= own[:, None])).sum(axis=1)) / (1 + is_other.sum(axis=1))
        q = q_values(p)
        return own, q, (q <= settings.false_discovery_rate) | (own >= settings.sure_similarity)

    (similarity, q, passes), (control_similarity, _, control_passes) = tested(tag), tested(stranger)
    pairs = pairs.with_columns(
        similarity=similarity,
        q_value=q,
        is_variant=passes,
        control_similarity=control_similarity,
        control_passes=control_passes,
    )
    reason = pl.format(
        "{}, and given to like bookmarks (cosine {}).",
        pl.col("kind").replace(_KINDS),
        pl.col("similarity").round(2),
    )
    variants = pairs.filter("is_variant").select(
        "tag", "variant", "users", "variant_users", "similarity", "q_value", reason=reason
    )
    cut = f"Of {len(found):,} look-alikes, the {len(pairs):,} most used were tested (variants.max_pairs)."
    note = cut if len(pairs) < len(found) else None
    unused = "No tags that look alike are used more alike than unrelated tags."
    return TagVariants(
        variants, pairs, notes=collect_notes(variants=note if len(variants) else unused, look_alikes=note)
    )


def _counted(posts: Rows) -> Rows:
    return sql(
        """SELECT tag, count(*) AS posts, count(DISTINCT bookmark) AS bookmarks,
               count(DISTINCT user_id) AS users
           FROM (SELECT *, unnest(tags::VARCHAR[]) AS tag FROM posts) GROUP BY ALL""",
        posts=posts,
    )


def _rivals(bookmarks: Array, tags: Array, random: np.random.Generator) -> Array:
    """For each tag, a row of tags on as many bookmarks or a few more, since commoner tags look more alike.

    They come from one pool with a few hundred for each doubling, however large the vocabulary.
    """
    shuffled = random.permutation(len(bookmarks))
    bands = np.log2(bookmarks[shuffled]).astype(int)
    pool = np.concatenate([shuffled[bands == band][:_RIVALS] for band in np.unique(bands)])
    pool, width = pool[np.argsort(bookmarks[pool], kind="stable")], min(_RIVALS, len(pool))
    first = np.searchsorted(bookmarks[pool], bookmarks[tags]).clip(max=len(pool) - width)
    return np.asarray(pool[first[:, None] + np.arange(width)])
