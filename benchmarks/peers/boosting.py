"""Boosted trees on the features of link prediction, for degree-matched pairs of a synthetic community.

Every contender has 150 trees of depth 6, 32 bins and one thread, because link prediction gives its cores to
separate fits. The peers try 12 features at a split or in a tree, as ours do, which makes them quicker.
"""

from functools import partial

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from benchmarks.peers.case import Case, Peer
from delicious_assets.common.codes import code_posts
from delicious_assets.common.coverage import FollowCoverage
from delicious_assets.mining.links.boosting import fit_boosted_trees
from delicious_assets.mining.links.evidence import Evidence
from delicious_assets.mining.links.models import rows_for_trees
from delicious_assets.mining.links.pairs import assign_folds, degree_matched_pairs
from delicious_assets.mining.links.population import choose_population
from delicious_assets.mining.links.settings import DEFAULTS
from delicious_assets.synthetic import community

TREES, DEPTH, BINS, FEATURES_TRIED, LEARNING_RATE = 150, 6, 32, 12, 0.07
SCORED_PAIRS = 500_000
# Other seeds move a contender's average precision by about this much.
NOISE = 0.01


def make(is_small):
    """The training and test pairs, by columns for us and by rows for the peers."""
    demo = community(users=300 if is_small else 10_000)
    coverage = FollowCoverage(demo.follows, None)
    population = choose_population(demo.posts, code_posts(demo.posts), coverage, settings=DEFAULTS, seed=0)
    graph, members, rng = population.community.graph, population.members, np.random.default_rng(0)
    evidence = Evidence(population.community, members, {}, settings=DEFAULTS, seed=0)
    pairs = degree_matched_pairs(
        population.pairs.ties(), graph, members, linked=graph.ties, settings=DEFAULTS, rng=rng
    )
    is_tested = assign_folds(pairs.is_tie, 5) == 0
    known = evidence.graph_features(graph.without(*pairs[is_tested].ties()))

    def features(chosen):
        batch = evidence.batch(chosen.a, chosen.b).with_graph_features(known)
        columns = {
            name: values for name, values in (batch.posts | batch.ties).items() if name != "most_popular"
        }
        return {"columns": columns, "rows": np.column_stack(list(columns.values())), "is_tie": chosen.is_tie}

    training = pairs[~is_tested]
    return {
        "training": features(training[rows_for_trees(training.is_tie)]),
        "test": features(pairs[is_tested]),
    }


def fit_ours(training):
    return fit_boosted_trees(training["columns"], training["is_tie"], trees=TREES, seed=0)


def fit_lightgbm(training):
    import lightgbm

    share = FEATURES_TRIED / len(training["columns"])
    options = {"objective": "binary", "max_depth": DEPTH, "max_bin": BINS, "feature_fraction": share}
    options |= {"learning_rate": LEARNING_RATE, "num_threads": 1, "verbose": -1}
    return lightgbm.train(options, lightgbm.Dataset(training["rows"], training["is_tie"]), TREES)


def fit_sklearn(training):
    model = HistGradientBoostingClassifier(
        max_iter=TREES,
        max_depth=DEPTH,
        max_bins=BINS,
        max_features=FEATURES_TRIED / len(training["columns"]),
        learning_rate=LEARNING_RATE,
        early_stopping=False,
        random_state=0,
    )
    return model.fit(training["rows"], training["is_tie"])


CONTENDERS = {
    "ours": (fit_ours, lambda model, test: model(test["columns"])),
    "LightGBM": (
        fit_lightgbm,
        lambda model, test: model.predict(test["rows"], raw_score=True, num_threads=1),
    ),
    "scikit-learn": (fit_sklearn, lambda model, test: model.decision_function(test["rows"])),
}


def make_fitted(is_small):
    given = make(is_small)
    models = {name: fit(given["training"]) for name, (fit, _) in CONTENDERS.items()}
    return given | {
        "models": models,
        "repeats": 1 if is_small else SCORED_PAIRS // len(given["test"]["is_tie"]),
    }


def fit_once(name, given):
    """The model is scored afterwards, outside the timing."""
    with threadpool_limits(1):
        return name, CONTENDERS[name][0](given["training"]), given["test"]


def score_often(name, given):
    with threadpool_limits(1):
        for _ in range(given["repeats"]):
            CONTENDERS[name][1](given["models"][name], given["test"])
    return name, given["models"][name], given["test"]


def average_precision(answer):
    name, model, test = answer
    return average_precision_score(test["is_tie"], CONTENDERS[name][1](model, test))


CASES = [
    Case(
        f"boosted trees, {work}",
        make_input,
        partial(run, "ours"),
        tuple(Peer(name, partial(run, name), target=2) for name in ("LightGBM", "scikit-learn")),
        lambda mine, theirs: average_precision(mine) > average_precision(theirs) - NOISE,
        lambda answer: f"average precision {average_precision(answer):.3f}",
    )
    for work, make_input, run in [("fitting", make, fit_once), ("scoring", make_fitted, score_often)]
]
