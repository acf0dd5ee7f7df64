"""Each user's most similar users, with what the two share."""

import polars as pl

from delicious_assets.common.baselines.comparison import FEWEST_USERS
from delicious_assets.common.codes import Coded, code_posts
from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Query, Rows
from delicious_assets.compute.sparse import Array, column_sizes, overlap, row_of_entries, top_k_positions
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.interests.evaluation import SPARE, evaluate
from delicious_assets.mining.interests.names import Names
from delicious_assets.mining.interests.nearest import Neighbours, interest_profiles
from delicious_assets.mining.interests.reasons import NAMED, in_words, listed, sentence
from delicious_assets.mining.interests.saves import Saves, read_saves
from delicious_assets.mining.interests.settings import DEFAULTS, InterestSettings


class SimilarUsers(Result):
    pairs: Query
    """As the table `similar_users`."""
    scores: pl.DataFrame | None
    """As `similar_user_scores`."""


@analysis(posts="user_id bookmark tags", follows="fan_id user_id", titles="bookmark title")
def similar_users(
    posts: Rows,
    follows: Rows | None = None,
    titles: Rows | None = None,
    *,
    coded: Coded | None = None,
    settings: InterestSettings = DEFAULTS,
    seed: int = 0,
) -> SimilarUsers:
    """Find each user's nearest few by the tf-idf cosines of their bookmarks and of their tags.

    Follows only judge the result, and titles only word the reasons. `coded` spares coding the posts.
    """
    saves = read_saves(
        coded or code_posts(posts), titles, max_assignments=settings.max_assignments, seed=seed
    )
    nearest = Neighbours(interest_profiles(saves, settings.tag_weight), steps=settings.search_steps)
    if column_sizes(nearest.profiles).max(initial=0) < 2:
        raise TooLittleData("No two users share a bookmark or a tag.")
    note = f"{saves.note} {nearest.note}".strip()
    scores = evaluate(saves, nearest, follows, settings, seed)
    unjudged = f"Fewer than {FEWEST_USERS} users have follows, or posts enough to hide half."
    return SimilarUsers(
        _pairs(saves, nearest, settings.neighbours),
        scores,
        notes=collect_notes(pairs=note, scores=unjudged if scores is None else None),
    )


def _pairs(saves: Saves, nearest: Neighbours, most: int) -> Query:
    split = len(saves.bookmarks)
    kinds = {"bookmarks": nearest.profiles[:, :split], "tags": nearest.profiles[:, split:]}

    def coded(users: Array) -> pl.DataFrame:
        found = nearest.of(users, most, spare=SPARE)
        rows = row_of_entries(found)
        best, rank = top_k_positions(rows, found.data, most)
        user, other = users[rows[best]], found.indices[best]
        columns = {"user": user, "other": other, "score": found.data[best], "rank": rank}
        for kind, profiles in kinds.items():
            shared = overlap(profiles, user, profiles, other, leaders=NAMED)
            columns |= {f"{kind}_in_common": shared.size, kind: shared.leaders}
        return pl.DataFrame(columns)

    def clause(opening: str, leaders: pl.Series, names: Names) -> pl.Expr:
        count = pl.col(f"{leaders.name}_in_common")
        more = pl.when(count > NAMED).then(pl.format(" and {} more", count - NAMED)).otherwise(pl.lit(""))
        return pl.when(count > 0).then(pl.lit(opening) + listed(leaders, names) + more)

    def worded(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.select(
            user_id=saves.users.gather(rows["user"]),
            other_id=saves.users.gather(rows["other"]),
            score=pl.col("score").cast(pl.Float64).round_sig_figs(6),
            rank="rank",
            bookmarks_in_common="bookmarks_in_common",
            tags_in_common="tags_in_common",
            reason=sentence(
                clause("both saved ", rows["bookmarks"], saves.bookmarks),
                clause("both tag with ", rows["tags"], saves.tags),
            ),
        )

    return in_words(len(saves.users), most, coded, worded)
