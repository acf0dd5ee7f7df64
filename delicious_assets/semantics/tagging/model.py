"""Fits the ranker on early posts, and scores it on posts that it has not seen."""

import polars as pl

from delicious_assets.common.baselines.comparison import FEWEST_USERS
from delicious_assets.compute.analysis import Result, analysis, collect_notes
from delicious_assets.compute.engine import Query, Rows, spill, sql
from delicious_assets.errors import TooLittleData
from delicious_assets.semantics.tagging import ranker
from delicious_assets.semantics.tagging.evaluation import is_used, judged
from delicious_assets.semantics.tagging.evidence import LATEST_FIRST, TagHistory, count_cues, tagged
from delicious_assets.semantics.tagging.settings import DEFAULTS, TaggingSettings
from delicious_assets.semantics.tagging.suggest import candidates

_CUT = 0.9
_FEWEST_POSTS = 200
# One post in so many is learnt from as if its user were new, since a study may have few who are.
_AS_IF_NEW = 20
# Cues are counted without the posts to learn from, so those must leave most of the others.
_MOST_LEARNT_FROM = 1 / 3


class TagModel(Result):
    cues: Query
    """As the table `tag_cues`."""
    ranker: pl.DataFrame | None
    """As `tag_ranker`."""
    scores: pl.DataFrame | None
    """As `tag_suggestion_scores`."""


@analysis(posts="user_id bookmark tags posted_at")
def fit_tag_model(posts: Rows, *, settings: TaggingSettings = DEFAULTS, seed: int = 0) -> TagModel:
    """Learn to rank tags, and score that on each user's latest post and on the last tenth of all posts.

    The ranker learns from neither, so the one that is scored is the one that is kept.
    """
    posts = tagged(posts)
    if not (count := sql("SELECT count(*) FROM posts", posts=posts).value()):
        raise TooLittleData("No post has a tag.")
    draw = f"hash(user_id || bookmark, {seed})"
    pool = spill(sql(f"FROM posts WHERE {draw} / 2 ** 64 <= {settings.cue_posts / count}", posts=posts))
    cut = sql(f"SELECT quantile_disc(epoch_us(posted_at), {_CUT}) FROM pool", pool=pool).value()
    before = f"epoch_us(posted_at) < {cut}"
    if not sql(f"SELECT bool_or({before}) FROM pool", pool=pool).value():
        before = "true"
    users = sql(
        f"""SELECT user_id FROM posts GROUP BY user_id ORDER BY hash(user_id, {seed}), user_id
            LIMIT {max(settings.training_posts, settings.test_posts)}""",
        posts=posts,
    ).pl()
    theirs = spill(sql("FROM posts SEMI JOIN users USING (user_id)", posts=posts, users=users))
    latest = _latest(theirs, f"skip = 1 ORDER BY hash(user_id, {seed}), user_id LIMIT {settings.test_posts}")
    later = sql(
        f"FROM pool WHERE NOT {before} ORDER BY {draw}, user_id, bookmark LIMIT {settings.test_posts}",
        pool=pool,
    ).pl()

    def evidence(condition: str, hidden: pl.DataFrame, uncounted: pl.DataFrame) -> TagHistory:
        cues = spill(count_cues(_without(pool, condition, pl.concat([hidden, uncounted]))))
        seen = _without(posts, condition, hidden)
        return TagHistory(seen, seen, cues)

    early, nothing = _without(theirs, before, latest), latest.clear()
    most = min(settings.training_posts, int(count * _MOST_LEARNT_FROM))
    lessons = _latest(early, f"true ORDER BY skip, {draw}, user_id, bookmark LIMIT {most}")
    weights = _learnt(lessons, evidence(before, latest, lessons), seed)
    tests = {
        "latest_post": (latest.drop("skip"), "true", latest),
        "cut_in_time": (later, before, nothing),
    }
    scores = [
        rows.with_columns(protocol=pl.lit(protocol))
        for protocol, (asked, condition, hidden) in tests.items()
        if asked["user_id"].n_unique() >= FEWEST_USERS
        for rows in judged(asked, evidence(condition, hidden, nothing), weights)
    ]
    return TagModel(
        count_cues(pool),
        weights if len(weights) else None,
        pl.concat(scores).select("protocol", "requests", pl.exclude("protocol", "requests"))
        if scores
        else None,
        notes=collect_notes(
            cues=f"Counted on about {settings.cue_posts:,} random posts."
            if count > settings.cue_posts
            else None,
            ranker=None if len(weights) else "With so little to learn from, a fixed rule ranks the tags.",
            scores=_sampling(settings, latest, later)
            if scores
            else f"Fewer than {FEWEST_USERS} users can be tested on other posts.",
        ),
    )


def _latest(posts: Rows, chosen: str) -> pl.DataFrame:
    """Chosen posts, each with its place from its user's latest: as many as a request for it must skip."""
    placed = f"SELECT *, row_number() OVER (PARTITION BY user_id ORDER BY {LATEST_FIRST}) AS skip FROM posts"
    return sql(f"FROM ({placed}) WHERE {chosen}", posts=posts).pl()


def _without(posts: Rows, condition: str, hidden: pl.DataFrame) -> Query:
    return sql(
        f"FROM posts ANTI JOIN hidden USING (user_id, bookmark) WHERE {condition}",
        posts=posts,
        hidden=hidden.select("user_id", "bookmark"),
    )


def _learnt(lessons: pl.DataFrame, evidence: TagHistory, seed: int) -> pl.DataFrame:
    """No weights if the posts are too few, or their tags were hardly ever among the candidates."""
    if len(lessons) < _FEWEST_POSTS:
        return pl.DataFrame()
    # A user's requests share a batch, which then reads their posts once.
    lessons = lessons.sort("user_id", "skip")
    is_known = pl.int_range(pl.len()) % _AS_IF_NEW > 0
    found = pl.concat(candidates(lessons.with_columns(pl.when(is_known).then("skip")), evidence))
    labels = is_used(found, lessons)
    if labels.sum() < _FEWEST_POSTS / 2:
        return pl.DataFrame()
    # Precision counts every tag alike, and recall every post: this lies between them.
    sizes = lessons["tags"].list.len().to_numpy()[found["request"].to_numpy()]
    return ranker.fit(found, labels / sizes**0.5, seed=seed)


def _sampling(settings: TaggingSettings, *tests: pl.DataFrame) -> str | None:
    is_sampled = any(len(posts) == settings.test_posts for posts in tests)
    return (
        f"A test with over {settings.test_posts:,} posts is scored on a random sample."
        if is_sampled
        else None
    )
