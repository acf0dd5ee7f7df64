"""Lists each user's most similar users, with what the two share."""

from dataclasses import field

import numpy as np
import polars as pl

from delicious_assets.common.baselines.comparison import MIN_TEST_USERS
from delicious_assets.common.codes import CodedPosts, code_posts
from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.compute.sparse import column_sizes, row_lists
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.interests import NOTHING_SHARED
from delicious_assets.mining.interests.evaluation import score_on_follows, score_on_hidden_half
from delicious_assets.mining.interests.finder import PeopleFinder, read_features
from delicious_assets.mining.interests.nearest import NeighbourIndex
from delicious_assets.mining.interests.profiles import Profiles, count_interests, interest_profiles
from delicious_assets.mining.interests.reasons import build_user_rows, titles_or_none
from delicious_assets.mining.interests.saves import choose_stored_users, read_saves
from delicious_assets.mining.interests.settings import DEFAULTS, InterestSettings


class SimilarUsers(Result):
    """Each user's most similar users, and how they compare with baselines."""

    pairs: Query
    """The rows of the table `similar_users`."""
    scores: pl.DataFrame | None
    """The rows of the table `similar_user_scores`, or None if too few users can be evaluated."""
    profiles: pl.DataFrame = field(repr=False)
    """The rows of the table `interest_profiles`."""
    features: Query = field(repr=False)
    """The rows of the table `interest_features`."""


@analysis(posts="user_id bookmark tags", follows="fan_id user_id", titles="bookmark title")
def similar_users(
    posts: Rows,
    follows: Rows | None = None,
    titles: Rows | None = None,
    *,
    coded: CodedPosts | None = None,
    stored_users: int | None = None,
    settings: InterestSettings = DEFAULTS,
    seed: int = 0,
) -> SimilarUsers:
    """Find each user's most similar users, by the tf-idf cosines of their bookmarks and of their tags.

    `follows` only serve to evaluate the result, and `titles` to name bookmarks in the reasons. With
    `stored_users`, only so many of the most recently active users get rows. Pass `coded` to avoid encoding
    the posts again.
    """
    coded = coded or code_posts(posts)
    saves = read_saves(coded, max_assignments=settings.max_assignments, seed=seed)
    whole, *halves = count_interests(saves)
    tests = [score_on_hidden_half(halves.pop(0), halves.pop(), settings, seed)]
    profiles = interest_profiles(whole, settings.tag_weight)
    if not (rows := profiles.rows).nnz:
        raise TooLittleData(NOTHING_SHARED)
    index = NeighbourIndex(rows, steps=settings.search_steps)
    if follows is not None:
        tests.insert(0, score_on_follows(whole, index, saves.follow_matrix(follows), settings, seed))
    scored = [test for test in tests if test is not None]
    features = _feature_rows(profiles, coded, titles, saves.shared_count)
    finder = PeopleFinder(saves.users, index, read_features(features), settings)
    stored, k = choose_stored_users(coded, len(saves.users), stored_users), settings.neighbours
    too_few_note = f"Fewer than {MIN_TEST_USERS} users have follows, or posts enough to hide half."
    return SimilarUsers(
        build_user_rows(stored.users.to_numpy(), k, lambda users: finder.for_members(users, k)),
        pl.concat(scored) if scored else None,
        saves.users.to_frame().with_columns(
            features=row_lists(rows, rows.indices), weights=row_lists(rows, rows.data)
        ),
        features,
        notes=collect_notes(
            pairs=" ".join(filter(None, [stored.note, saves.note, index.note])),
            scores=None if scored else too_few_note,
        ),
    )


def _feature_rows(profiles: Profiles, coded: CodedPosts, titles: Rows | None, first_tag: int) -> Query:
    """Return the rows of the table `interest_features`."""
    used = np.flatnonzero(column_sizes(profiles.rows)).astype(np.int32)
    return spill(
        sql(
            f"""FROM (SELECT code, bookmark, title, NULL::VARCHAR AS tag
                      FROM (FROM bookmarks WHERE code < {first_tag}) LEFT JOIN titles USING (bookmark)
                      UNION ALL SELECT code + {first_tag}, NULL, NULL, tag FROM tags)
                JOIN used USING (code)""",
            bookmarks=coded.bookmark_codes,
            tags=coded.tag_codes,
            titles=titles_or_none(titles),
            used=pl.DataFrame({"code": used, "idf": profiles.idf[used]}),
        )
    )
