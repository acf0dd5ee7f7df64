"""The co-occurrence of all tags: counted by month, then merged into one matrix."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from delicious_assets.compute.analysis import analysis
from delicious_assets.compute.codes import CodeBook
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.sparse import top_k_per_row
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.topics.pairs import cooccurrence_blocks
from delicious_assets.semantics.topics.settings import DEFAULTS, TopicSettings


@dataclass(frozen=True)
class Vocabulary:
    """Tags from most to least used, and for each a row of the posts that it shares with others.

    When exact, the rows are whole. Otherwise each holds only its heaviest entries among the core.
    """

    tags: pl.DataFrame
    profiles: sparse.csr_array
    core: int
    is_exact: bool


@analysis(pairs="month tag_a tag_b posts", tag_popularity="tag posts")
def merge_pairs(pairs: Rows, tag_popularity: Rows, *, settings: TopicSettings = DEFAULTS) -> Vocabulary:
    """Sum the rows of `tag_pairs` into profiles, which are cut down if there are over `exact_pairs` pairs."""
    tags = sql("SELECT tag, posts FROM popularity ORDER BY posts DESC, tag", popularity=tag_popularity).pl()
    months = sql("SELECT month, count(*) AS pairs FROM pairs GROUP BY month", pairs=pairs).pl()
    if months.is_empty():
        raise TooLittleData("No post has two or more tags (and at most networks.max_tags).")
    # One month's pairs are distinct already, so a large study is known to be so without a count.
    distinct = sql("SELECT count(*) FROM (SELECT DISTINCT tag_a, tag_b FROM pairs)", pairs=pairs)
    is_exact = max(months["pairs"]) <= settings.exact_pairs and distinct.value() <= settings.exact_pairs
    core = min(settings.core_tags, len(tags))
    lexicons = CodeBook(tags.with_row_index("code"), "tag"), CodeBook(months.with_row_index("code"), "month")
    profiles = sparse.csr_array((len(tags), len(tags)), dtype=np.int32)
    for shared, _ in cooccurrence_blocks(pairs, *lexicons, among=len(tags) if is_exact else core):
        profiles += top_k_per_row(shared, len(tags) if is_exact else settings.profile_tags)
    return Vocabulary(tags, profiles, core, is_exact)
