"""This step fits the tag suggestion model, and its checks test the model's tables."""

from delicious_assets.build import Tables, table_asset, tables_of
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.semantics.tagging.evidence import require_tagged_posts
from delicious_assets.semantics.tagging.settings import TaggingSettings


def cues_are_shares_of_other_tags(tag_cues: Query) -> Rows:
    """A share lies between 0 and 1, and no tag is its own cue."""
    return sql("FROM cues WHERE share <= 0 OR share >= 1 OR cue = 'tag:' || tag", cues=tag_cues)


def every_unit_weighs_every_signal(tag_ranker: Query) -> Rows:
    """The ranker's weights are a full matrix."""
    return sql(
        """SELECT signal FROM weights GROUP BY ALL
           HAVING count(*) <> (SELECT count(DISTINCT unit) FROM weights)""",
        weights=tag_ranker,
    )


def suggested_tags_beat_the_most_popular(tag_suggestion_scores: Query) -> Rows:
    """Suggested tags are not clearly better than a list of the most popular."""
    return sql(
        "FROM scores WHERE requests = 'all' AND model = 'most_popular' AND NOT is_beaten",
        scores=tag_suggestion_scores,
    )


@table_asset(
    group="what_to_suggest/suggestions",
    tables=["tag_cues", "tag_ranker", "tag_suggestion_scores"],
    checks=[cues_are_shares_of_other_tags, every_unit_weighs_every_signal],
    warnings=[suggested_tags_beat_the_most_popular],
)
def tag_model(posts: Query, titles: Query, messages: Query, settings: TaggingSettings, seed: int) -> Tables:
    """Count the cues, fit the ranker, and score the suggested tags on held-out posts."""
    require_tagged_posts(posts)
    # A study that is too small need not wait for SciPy and Numba to load.
    from delicious_assets.semantics.tagging.model import fit_tag_model

    model = fit_tag_model(posts, titles, messages, settings=settings, seed=seed)
    return tables_of(model, tag_cues="cues", tag_ranker="ranker", tag_suggestion_scores="scores")
