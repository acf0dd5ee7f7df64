"""This module tests whether tags that are spelt alike are also used as one tag would be."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Query, Rows, sql, union
from delicious_assets.compute.false_discovery import q_values
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.variants.settings import DEFAULTS, VariantSettings
from delicious_assets.semantics.variants.spelling import find_look_alikes

if TYPE_CHECKING:
    from delicious_assets.compute.kernels import Array
    from delicious_assets.semantics.variants.usage import TagContexts

_NULL_SAMPLE_SIZE = 200
# Two spellings may fall short of one tag's similarity by this share of it, or by this much sampling error.
_ALLOWED_SHORTFALL, _ALLOWED_ERROR = 0.1, 0.4
# The users of one spelling may have habits of their own. So a larger shortfall is allowed if the main tag
# leads all other tags by this factor.
_SHORTFALL_WITH_LEAD, _CLEAR_LEAD = 0.3, 1.5
# In a tiny vocabulary, contexts that are mostly sampling error can have a high cosine by chance.
_MIN_RELIABILITY = 0.5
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


@analysis(
    posts="user_id bookmark tags",
    counts="tag posts users",
    titles="bookmark title",
    messages="bookmarks text",
)
def tag_variants(
    posts: Rows,
    counts: Rows | None = None,
    *,
    titles: Rows | None = None,
    messages: Rows | None = None,
    settings: VariantSettings = DEFAULTS,
    seed: int = 0,
) -> TagVariants:
    """Find the tags that are spellings of one tag. `counts` is the table `tag_popularity`, if you have it.

    A variant must be used more like its main tag than like other tags that are as common, and nearly as much
    like it as the main tag's own users are like each other. The evidence is the other tags of its bookmarks,
    and the words of their `titles` and `messages`.
    """
    tags = sql("FROM counts ORDER BY tag", counts=_count_tags(posts) if counts is None else counts).pl()
    if tags.is_empty() or (all_pairs := find_look_alikes(tags)).is_empty():
        raise TooLittleData("No two tags are spelt alike.")
    from delicious_assets.semantics.variants.usage import TagContexts

    tag, variant = (tags["tag"].search_sorted(all_pairs[name]).to_numpy() for name in ("tag", "variant"))
    family, random = np.arange(len(tags)), np.random.default_rng(seed)
    family[variant] = tag
    pairs = all_pairs.head(settings.max_pairs)
    tag, variant = tag[: len(pairs)], variant[: len(pairs)]
    others = _sample_equally_common_tags(tags["users"].to_numpy(), tag, random)
    wanted = np.unique(np.concatenate([tag, variant, others.ravel()]))
    usage = TagContexts(posts, _texts(titles, messages), tags.with_columns(family=family), wanted, seed)
    null = usage.similarity(np.repeat(variant, others.shape[1]), others.ravel()).reshape(others.shape)
    null[family[others] == tag[:, None]] = np.nan
    tested = _test_pairs(usage, variant, tag, usage.similarity(variant, tag), null, settings)

    # The control takes one of the other tags out of each null sample, and tests it as the main tag.
    drawn = np.arange(len(tag)), (random.random(null.shape) - np.isnan(null)).argmax(axis=1)
    control_similarity, null[drawn] = np.nan_to_num(null[drawn]), np.nan
    control = _test_pairs(usage, variant, others[drawn], control_similarity, null, settings)

    pairs = pairs.with_columns(
        *tested, control_similarity=control["similarity"], control_passes=control["is_variant"]
    )
    reason = pl.format(
        "{}, and used with the same tags or words (cosine {}).",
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


def _test_pairs(
    usage: "TagContexts",
    variant: "Array",
    tag: "Array",
    similarity: "Array",
    null: "Array",
    settings: VariantSettings,
) -> pl.DataFrame:
    """Decide for each pair whether it is one tag. A row of `null` has the variant's cosines with other tags.

    The pair must be related: by its rank among those cosines or, since no rank is significant in a small
    vocabulary, by a high similarity. It must also be closer than two tags that merely share a topic.
    """
    p = (1 + (null >= similarity[:, None]).sum(axis=1)) / (1 + (~np.isnan(null)).sum(axis=1))
    # Storey's estimate of the share of unrelated pairs. Most look-alikes are related, which plain
    # Benjamini-Hochberg would ignore.
    unrelated_share = min(1, (1 + (p > 0.5).sum()) / (len(p) / 2))
    q = np.maximum(p, unrelated_share * q_values(p))
    is_sure = (similarity >= settings.sure_similarity) & (usage.reliability(tag) >= _MIN_RELIABILITY)
    # Spearman's attenuation formula gives the cosine of two noisy measurements of one and the same context.
    expected = np.sqrt(usage.reliability(variant) * usage.reliability(tag))
    has_lead = similarity > _CLEAR_LEAD * np.nan_to_num(null).max(axis=1)
    shortfall = np.where(has_lead, _SHORTFALL_WITH_LEAD, _ALLOWED_SHORTFALL) * expected
    error = _ALLOWED_ERROR * usage.sampling_scale(variant, tag)
    is_close = similarity >= expected - np.maximum(shortfall, error)
    passes = ((q <= settings.false_discovery_rate) | is_sure) & is_close
    return pl.DataFrame({"similarity": similarity, "q_value": q, "is_variant": passes})


def _count_tags(posts: Rows) -> Query:
    """Count each tag's posts and distinct users."""
    return sql(
        """SELECT tag, count(*) AS posts, count(DISTINCT user_id) AS users
           FROM (SELECT user_id, unnest(tags::VARCHAR[]) AS tag FROM posts) GROUP BY ALL""",
        posts=posts,
    )


def _texts(titles: Rows | None, messages: Rows | None) -> Query:
    """Return the bookmark and the text of each title and message."""
    parts = [sql("SELECT '' AS bookmark, '' AS text LIMIT 0")]
    if titles is not None:
        parts.append(sql("SELECT bookmark::VARCHAR, title::VARCHAR FROM titles", titles=titles))
    if messages is not None:
        parts.append(sql("SELECT unnest(bookmarks::VARCHAR[]), text::VARCHAR FROM rows", rows=messages))
    return union(parts)


def _sample_equally_common_tags(user_counts: "Array", tags: "Array", random: np.random.Generator) -> "Array":
    """Return, for each of `tags`, a row of the codes of random tags with about as many users.

    They have as many or a few more, which is conservative because commoner tags look more alike. All rows
    come from one pool with a few hundred tags for each doubling of the count, however large the vocabulary
    is.
    """
    shuffled = random.permutation(len(user_counts))
    bands = np.log2(user_counts[shuffled]).astype(int)
    pool = np.concatenate([shuffled[bands == band][:_NULL_SAMPLE_SIZE] for band in np.unique(bands)])
    pool, width = pool[np.argsort(user_counts[pool], kind="stable")], min(_NULL_SAMPLE_SIZE, len(pool))
    first = np.searchsorted(user_counts[pool], user_counts[tags]).clip(max=len(pool) - width)
    return np.asarray(pool[first[:, None] + np.arange(width)])
