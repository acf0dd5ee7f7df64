from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from delicious_assets.common.codes import code_posts
from delicious_assets.mining.links import evaluate_links
from delicious_assets.mining.links.community import read_community
from delicious_assets.mining.links.settings import LinkSettings

START = datetime(2008, 1, 1, tzinfo=UTC)


@pytest.fixture(scope="session")
def quick():
    return LinkSettings(folds=3, boosted_folds=2, trees=15, eigenvectors=20, ranked_users=30, candidates=30)


@pytest.fixture(scope="session")
def planted():
    """Synthetic posts and follows: ten circles of twenty users, who share interests and befriend each other.

    A user's circle is the last digit of their id. Users 190 to 199 have no ties yet.
    """
    rng = np.random.default_rng(0)

    def day():
        return START + timedelta(days=rng.uniform(0, 400))

    posts = []
    for user in range(200):
        own = [f"c{user % 10}-{item}" for item in rng.choice(40, 8, replace=False)]
        for bookmark in [*own, *(f"any-{item}" for item in rng.choice(30, 4, replace=False)), f"only-{user}"]:
            tags = [f"t{bookmark[:2]}-{rng.integers(5)}", "web"][: rng.integers(3)]
            posts.append((f"u{user:03}", bookmark, tags, day()))
    follows = []
    for a, b in zip(*np.triu_indices(190, 1), strict=True):
        if rng.random() < (0.45 if a % 10 == b % 10 else 0.003):
            when = day()
            follows += [(f"u{a:03}", f"u{b:03}", when), (f"u{b:03}", f"u{a:03}", when)][
                : 1 + (rng.random() < 0.9)
            ]
    return (
        pl.DataFrame(posts, schema=["user_id", "bookmark", "tags", "posted_at"], orient="row"),
        pl.DataFrame(follows, schema=["fan_id", "user_id", "followed_at"], orient="row"),
    )


@pytest.fixture(scope="session")
def community(planted):
    return read_community(code_posts(planted[0]), planted[1])


@pytest.fixture(scope="session")
def evaluation(planted, quick):
    return evaluate_links(*planted, settings=quick)
