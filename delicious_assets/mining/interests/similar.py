"""Lists each user's most similar users, with what the two share."""

import polars as pl

from delicious_assets.common.baselines.comparison import MIN_TEST_USERS
from delicious_assets.common.codes import CodedPosts, code_posts
from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Query, Rows
from delicious_assets.compute.sparse import Array, column_sizes, overlap, row_of_entries, top_k_positions
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.interests.evaluation import OVERSAMPLE, evaluate_neighbours
from delicious_assets.mining.interests.names import NameTable
from delicious_assets.mining.interests.nearest import NeighbourIndex, interest_profiles
from delicious_assets.mining.interests.reasons import (
    ITEMS_PER_REASON,
    build_user_rows,
    join_clauses,
    join_quoted_names,
)
from delicious_assets.mining.interests.saves import Saves, read_saves
from delicious_assets.mining.interests.settings import DEFAULTS, InterestSettings


class SimilarUsers(Result):
    """Each user's most similar users, and how they compare with baselines."""

    pairs: Query
    """The rows of the table `similar_users`."""
    scores: pl.DataFrame | None
    """The rows of the table `similar_user_scores`, or None if too few users can be evaluated."""


@analysis(posts="user_id bookmark tags", follows="fan_id user_id", titles="bookmark title")
def similar_users(
    posts: Rows,
    follows: Rows | None = None,
    titles: Rows | None = None,
    *,
    coded: CodedPosts | None = None,
    settings: InterestSettings = DEFAULTS,
    seed: int = 0,
) -> SimilarUsers:
    """Find each user's most similar users, by the tf-idf cosines of their bookmarks and of their tags.

    `follows` only serve to evaluate the result, and `titles` to name bookmarks in the reasons. Pass `coded`
    to avoid encoding the posts again.
    """
    saves = read_saves(
        coded or code_posts(posts), titles, max_assignments=settings.max_assignments, seed=seed
    )
    index = NeighbourIndex(interest_profiles(saves, settings.tag_weight), steps=settings.search_steps)
    if column_sizes(index.profiles).max(initial=0) < 2:
        raise TooLittleData("No two users share a bookmark or a tag.")
    note = f"{saves.note} {index.note}".strip()
    scores = evaluate_neighbours(saves, index, follows, settings, seed)
    too_few_note = f"Fewer than {MIN_TEST_USERS} users have follows, or posts enough to hide half."
    return SimilarUsers(
        _similar_user_rows(saves, index, settings.neighbours),
        scores,
        notes=collect_notes(pairs=note, scores=too_few_note if scores is None else None),
    )


def _similar_user_rows(saves: Saves, index: NeighbourIndex, k: int) -> Query:
    """Return the rows of the table `similar_users`, with at most `k` for each user."""
    first_tag_column = len(saves.bookmarks)
    kinds = {"bookmarks": index.profiles[:, :first_tag_column], "tags": index.profiles[:, first_tag_column:]}

    def find_neighbours(users: Array) -> pl.DataFrame:
        """Return these users' ranked neighbours and what each pair shares, in codes."""
        similarities = index.search(users, k, oversample=OVERSAMPLE)
        rows = row_of_entries(similarities)
        best, rank = top_k_positions(rows, similarities.data, k)
        user, other = users[rows[best]], similarities.indices[best]
        columns = {"user": user, "other": other, "score": similarities.data[best], "rank": rank}
        for kind, profiles in kinds.items():
            shared = overlap(profiles, user, profiles, other, top_columns=ITEMS_PER_REASON)
            columns |= {f"{kind}_in_common": shared.size, kind: shared.top_columns}
        return pl.DataFrame(columns)

    def clause(opening: str, top_items: pl.Series, names: NameTable) -> pl.Expr:
        """Return the phrase that lists a pair's top shared items and counts the rest, or null if none."""
        count = pl.col(f"{top_items.name}_in_common")
        more = (
            pl.when(count > ITEMS_PER_REASON)
            .then(pl.format(" and {} more", count - ITEMS_PER_REASON))
            .otherwise(pl.lit(""))
        )
        return pl.when(count > 0).then(pl.lit(opening) + join_quoted_names(top_items, names) + more)

    def decode(rows: pl.DataFrame) -> pl.DataFrame:
        """Replace codes with user ids, and add each pair's reason as a sentence."""
        return rows.select(
            user_id=saves.users.gather(rows["user"]),
            other_id=saves.users.gather(rows["other"]),
            score=pl.col("score").cast(pl.Float64).round_sig_figs(6),
            rank="rank",
            bookmarks_in_common="bookmarks_in_common",
            tags_in_common="tags_in_common",
            reason=join_clauses(
                clause("both saved ", rows["bookmarks"], saves.bookmarks),
                clause("both tag with ", rows["tags"], saves.tags),
            ),
        )

    return build_user_rows(len(saves.users), k, find_neighbours, decode)
