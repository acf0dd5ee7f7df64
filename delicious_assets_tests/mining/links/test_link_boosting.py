import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from delicious_assets.mining.links.boosting import fit_boosted_trees


def named(inputs):
    return {str(n): np.ascontiguousarray(column, np.float32) for n, column in enumerate(inputs.T)}


def test_the_trees_recover_known_odds_as_well_as_scikit_learns():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(12_000, 20))
    chance = 1 / (1 + np.exp(1 - inputs[:, 0] - 2 * np.sign(inputs[:, 1] * inputs[:, 2])))
    labels = rng.random(len(chance)) < chance
    trees = fit_boosted_trees(named(inputs[:8000]), labels[:8000], trees=150, seed=0)
    ours = 1 / (1 + np.exp(-trees(named(inputs[8000:]))))
    with threadpool_limits(1):
        peer = HistGradientBoostingClassifier(max_iter=60, random_state=0).fit(inputs[:8000], labels[:8000])
        theirs = peer.predict_proba(inputs[8000:])[:, 1]
    assert log_loss(labels[8000:], ours) < 1.03 * log_loss(labels[8000:], theirs)
    assert np.corrcoef(ours, chance[8000:])[0, 1] > 0.93


def test_constant_columns_give_the_base_rate():
    columns = named(np.ones((4000, 2)))
    assert fit_boosted_trees(columns, np.arange(4000) < 1000, trees=30, seed=0)(columns) == pytest.approx(
        -np.log(3), abs=1e-3
    )
