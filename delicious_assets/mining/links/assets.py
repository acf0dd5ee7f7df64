"""Defines the steps that evaluate link models and suggest new ties, and their checks."""

from delicious_assets.build import Tables, table_asset, tables_of
from delicious_assets.common.codes import CODED_TABLES, CodedPosts
from delicious_assets.common.coverage import FollowCoverage
from delicious_assets.common.suggestions.settings import SuggestionSettings
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.mining.links.requirements import require_follows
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
    tables=["paper_link_scores", "link_folds", "link_eigenvectors"],
    checks=[folds_are_disjoint],
    inputs=CODED_TABLES,
)
def paper_links(
    posts: Query, follows: Query, accounts: Query, settings: LinkSettings, seed: int, **coded: Query
) -> Tables:
    """Cross-validate the SVMs of Chen et al. 2008, section 5, under the paper's own protocol."""
    require_follows(follows)
    from delicious_assets.mining.links.paper import run_paper_protocol
    from delicious_assets.mining.links.population import choose_population

    coverage = FollowCoverage(follows, accounts)
    population = choose_population(posts, CodedPosts(**coded), coverage, settings=settings, seed=seed)
    found = run_paper_protocol(population, settings=settings, seed=seed)
    return tables_of(found, paper_link_scores="scores", link_folds="folds", link_eigenvectors="eigenvectors")


@table_asset(
    group="who_will_connect/links",
    tables=["link_scores", "predicted_links", "link_model"],
    checks=[suggested_ties_are_new],
    warnings=[link_models_beat_their_baselines],
    inputs=CODED_TABLES,
)
def link_prediction(
    posts: Query,
    follows: Query,
    accounts: Query,
    paper_link_scores: Query,
    link_folds: Query,
    link_eigenvectors: Query,
    settings: LinkSettings,
    suggestions: SuggestionSettings,
    seed: int,
    **coded: Query,
) -> Tables:
    """Evaluate stronger models under harder protocols, and predict ties with the best of them."""
    require_follows(follows)
    from delicious_assets.mining.links.evaluation import extend_paper_protocol
    from delicious_assets.mining.links.paper import PaperExperiment
    from delicious_assets.mining.links.population import choose_population
    from delicious_assets.mining.links.suggestions import suggest_links

    coverage = FollowCoverage(follows, accounts)
    population = choose_population(posts, CodedPosts(**coded), coverage, settings=settings, seed=seed)
    paper = PaperExperiment(paper_link_scores.pl(), link_folds.pl(), link_eigenvectors.pl().sort("user_id"))
    evaluation = extend_paper_protocol(population, paper, settings=settings, seed=seed)
    predicted = suggest_links(evaluation, stored_users=suggestions.stored_users)
    return {
        **tables_of(evaluation, link_scores="scores"),
        **tables_of(predicted, predicted_links="links", link_model="model"),
    }
