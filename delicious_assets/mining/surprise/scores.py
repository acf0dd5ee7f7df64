"""Finds users whose early adoptions are far from what their popularity predicts, and what they saved."""

import polars as pl

from delicious_assets.common.coverage import fans_note, with_note
from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Rows, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.popularity.ranking import NO_EARLIER_SAVES
from delicious_assets.mining.surprise.line import MIN_DISTINCT_RANKS, fit_expectation
from delicious_assets.mining.surprise.settings import DEFAULTS

# Below this R², rank says little about early adoptions.
_WEAK_R_SQUARED = 0.1


class Surprise(Result):
    """Holds the users' surprise scores, and the power laws that they were scored against."""

    users: pl.DataFrame
    """The columns are user_id, fans, rank, observed, expected, surprise, and the last three for finds."""
    fits: pl.DataFrame
    """The columns are quantity, coefficient, exponent, r_squared, users and zeros."""


@analysis(user_popularity="user_id fans rank posts early_adoptions early_finds")
def surprising_users(user_popularity: Rows) -> Surprise:
    """Fit f(r) = c r^-a to early adoptions against popularity rank, and score |observed - f(r)| / f(r).

    Where most bookmarks have few savers nearly every post is early, so early finds are scored as well.
    Both scores grow with the number of posts: `trendsetters` is the test that does not.
    Users known only from follows keep their place in the ranking, but get no score.
    """
    users = sql(
        """SELECT user_id, fans, rank, early_adoptions AS observed, early_finds AS observed_finds
           FROM users WHERE posts > 0 AND fans IS NOT NULL ORDER BY user_id""",
        users=user_popularity,
    ).pl()
    fits = []
    for quantity, suffix in [("early_adoptions", ""), ("early_finds", "_finds")]:
        observed = pl.col(f"observed{suffix}")
        points = users.filter(observed > 0).select("rank", observed)
        if points["rank"].n_unique() >= MIN_DISTINCT_RANKS:
            fit = fit_expectation(*points)
            fits.append((quantity, *fit, len(points), len(users) - len(points)))
            users = fit.score(users, suffix)
        else:
            unfitted = [f"expected{suffix}", f"surprise{suffix}"]
            users = users.with_columns(**dict.fromkeys(unfitted, pl.lit(None, pl.Float64)))
    if not fits:
        raise TooLittleData(
            f"Surprise needs early adopters with at least {MIN_DISTINCT_RANKS} different "
            "numbers of fans, and the data have too few follows for that."
        )
    names = ["quantity", "coefficient", "exponent", "r_squared", "users", "zeros"]
    is_weak = (fits[0][3] or 0) < _WEAK_R_SQUARED
    weak_note = (
        "Rank explains under a tenth of the variance in early adoptions, so surprise mostly measures volume."
    )
    result = Surprise(
        users.sort("surprise", "user_id", descending=[True, False]),
        pl.DataFrame(fits, schema=names, orient="row", schema_overrides={"r_squared": pl.Float64}),
        notes=collect_notes(users=weak_note if is_weak else None),
    )
    return with_note(result, "users", fans_note(user_popularity))


def early_bookmarks_of_surprising_users(
    surprising: Rows,
    posts: Rows,
    bookmarks: Rows,
    finds: Rows,
    earlier_saves: Rows = NO_EARLIER_SAVES,
    *,
    users: int = DEFAULTS.evidence_users,
    per_user: int = DEFAULTS.evidence_bookmarks,
    early: int,
) -> pl.DataFrame:
    """Return the `per_user` most saved early bookmarks of the `users` furthest above expectation.

    Users are chosen by either score. The columns are user_id, bookmark, title, users, posted_at and place.
    `bookmarks` is the bookmark ranking and `finds` the early finds, made with the same `early` and
    `earlier_saves`, the savers before these posts begin.
    """
    chosen = sql(
        f"""(SELECT user_id FROM scores WHERE observed > expected
             ORDER BY surprise DESC, user_id LIMIT {users:d})
            UNION (SELECT user_id FROM scores WHERE observed_finds > expected_finds
                   ORDER BY surprise_finds DESC, user_id LIMIT {users:d})""",
        scores=surprising,
    ).pl()
    shown = sql(
        f"""SELECT user_id, bookmark, title, users, earlier, posted_at
            FROM (SELECT user_id, bookmark, posted_at FROM posts SEMI JOIN chosen USING (user_id))
            JOIN bookmarks USING (bookmark)
            LEFT JOIN (SELECT user_id, bookmark, place FROM finds SEMI JOIN chosen USING (user_id))
                USING (user_id, bookmark)
            WHERE place IS NOT NULL OR users <= {early:d}
            QUALIFY {per_user:d} >=
                row_number() OVER (PARTITION BY user_id ORDER BY users DESC, posted_at, bookmark)""",
        posts=posts,
        chosen=chosen,
        bookmarks=sql(
            """SELECT bookmark, title, coalesce(before.users, 0) AS earlier, own.users + earlier AS users
               FROM own LEFT JOIN before USING (bookmark)""",
            own=bookmarks,
            before=earlier_saves,
        ),
        finds=finds,
    ).pl()
    return sql(
        """SELECT shown.* EXCLUDE (earlier),
                  1 + min(earlier) + count(*) FILTER (other.posted_at < shown.posted_at) AS place
           FROM shown JOIN posts other USING (bookmark)
           GROUP BY ALL ORDER BY shown.user_id, shown.users DESC, shown.posted_at, shown.bookmark""",
        shown=shown,
        posts=posts,
    ).pl()
