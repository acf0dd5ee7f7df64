"""This module sums the monthly counts of tag pairs into one co-occurrence matrix."""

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
    """A vocabulary holds all tags, the most used first, and their co-occurrence profiles.

    A tag's profile is a row of the posts that it shares with each other tag. Unless `is_exact`, a row keeps
    only its largest entries among the core tags.
    """

    tags: pl.DataFrame
    profiles: sparse.csr_array
    core_size: int
    """The first this many tags form the core."""
    is_exact: bool


@analysis(pairs="month tag_a tag_b posts", tag_popularity="tag posts")
def merge_pairs(pairs: Rows, tag_popularity: Rows, *, settings: TopicSettings = DEFAULTS) -> Vocabulary:
    """Sum the rows of `tag_pairs` into profiles, and truncate those if there are over `exact_pairs` pairs."""
    tags = sql("SELECT tag, posts FROM popularity ORDER BY posts DESC, tag", popularity=tag_popularity).pl()
    months = sql("SELECT month, count(*) AS pairs FROM pairs GROUP BY month", pairs=pairs).pl()
    if months.is_empty():
        raise TooLittleData("No post has two or more tags (and at most networks.max_tags).")
    # One month's pairs are already distinct, so a single large month makes the costly count unnecessary.
    distinct = sql("SELECT count(*) FROM (SELECT DISTINCT tag_a, tag_b FROM pairs)", pairs=pairs)
    is_exact = max(months["pairs"]) <= settings.exact_pairs and distinct.value() <= settings.exact_pairs
    core_size = min(settings.core_tags, len(tags))
    code_books = (
        CodeBook(tags.with_row_index("code"), "tag"),
        CodeBook(months.with_row_index("code"), "month"),
    )
    profiles = sparse.csr_array((len(tags), len(tags)), dtype=np.int32)
    for shared, _ in cooccurrence_blocks(pairs, *code_books, among=len(tags) if is_exact else core_size):
        profiles += top_k_per_row(shared, len(tags) if is_exact else settings.profile_tags)
    return Vocabulary(tags, profiles, core_size, is_exact)
