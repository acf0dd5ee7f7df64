"""Defines the step that evaluates link models and suggests new ties, and its checks."""

from delicious_assets.build import Tables, table_asset, tables_of
from delicious_assets.common.codes import CODED_TABLES, CodedPosts
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.mining.links import evaluate_links, suggest_links
from delicious_assets.mining.links.settings import LinkSettings


def folds_are_disjoint(link_folds: Query) -> Rows:
    """No pair of users is in two folds, in either order."""
    return sql(
        """SELECT least(user_a, user_b) AS a, greatest(user_a, user_b) AS b, list(fold) AS folds
           FROM link_folds GROUP BY ALL HAVING count(*) > 1""",
        link_folds=link_folds,
    )


def suggested_ties_are_new(predicted_links: Query, follows: Query) -> Rows:
    """Nobody is offered themselves, or someone whom they already follow."""
    return sql(
        """SELECT user_id, candidate_id FROM links WHERE user_id = candidate_id
           UNION ALL SELECT user_id, candidate_id FROM links
           SEMI JOIN follows ON links.user_id = follows.fan_id AND links.candidate_id = follows.user_id""",
        links=predicted_links,
        follows=follows,
    )


def link_models_beat_their_baselines(link_scores: Query) -> Rows:
    """A link model finds ties no better than a simple baseline, or than random numbers for each user."""
    return sql(
        """SELECT protocol, trees.evidence, trees.f1, baseline.model AS baseline, baseline.f1 AS baseline_f1
           FROM scores trees JOIN scores baseline USING (protocol)
           WHERE protocol IN ('unseen_users', 'matched') AND trees.model = 'boosted_trees'
             AND trees.f1 <= baseline.f1
             AND baseline.evidence IN ('none', if(trees.evidence = 'both+graph', 'graph', 'none'))""",
        scores=link_scores,
    )


@table_asset(
    group="who_will_connect/links",
    tables=["link_scores", "link_folds", "predicted_links"],
    checks=[folds_are_disjoint, suggested_ties_are_new],
    warnings=[link_models_beat_their_baselines],
    inputs=CODED_TABLES,
)
def link_prediction(
    posts: Query, follows: Query, accounts: Query, settings: LinkSettings, seed: int, **coded: Query
) -> Tables:
    """Evaluate the link models, and build the tables of their scores, the folds and the suggested ties."""
    evaluation = evaluate_links(
        posts, follows, accounts=accounts, coded=CodedPosts(**coded), settings=settings, seed=seed
    )
    return {
        **tables_of(evaluation, link_scores="scores", link_folds="folds"),
        **tables_of(suggest_links(evaluation), predicted_links="links"),
    }
