"""This module describes each tag by its profile: the posts that it shares with each other tag."""

from dataclasses import dataclass

import polars as pl
from scipy import sparse

from delicious_assets.compute.analysis import analysis
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.compute.sparse import top_k_per_row
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.topics.pairs import count_pairs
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


@analysis(tag_popularity="tag posts")
def tag_profiles(
    posts: Rows, tag_popularity: Rows, *, max_tags: int, settings: TopicSettings = DEFAULTS
) -> Vocabulary:
    """Count each tag's profile, and truncate the profiles if there are over `exact_pairs` distinct pairs.

    `posts` has month and tags. Those with over `max_tags` tags are left out.
    """
    tags = sql("SELECT tag, posts FROM popularity ORDER BY posts DESC, tag", popularity=tag_popularity).pl()
    core_size = min(settings.core_tags, len(tags))
    # Each pair has an entry in the rows of both of its tags.
    most_entries, entries = 2 * settings.exact_pairs, 0
    whole, truncated = [], []
    for shared, largest in count_pairs(
        posts,
        tags,
        lambda block: (block.shared, top_k_per_row(block.shared[:, :core_size], settings.profile_tags)),
        max_tags=max_tags,
    ):
        entries += shared.nnz
        truncated.append(largest)
        if entries <= most_entries:
            whole.append(shared.sorted_indices())
    if not entries:
        raise TooLittleData("No post has two or more tags (and at most networks.max_tags).")
    is_exact = entries <= most_entries
    profiles = sparse.vstack(whole if is_exact else truncated, format="csr")
    profiles.resize((len(tags), len(tags)))
    return Vocabulary(tags, profiles, core_size, is_exact)
