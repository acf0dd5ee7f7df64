from datetime import UTC, datetime
from unittest.mock import patch

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from delicious_assets.compute import engine, spilling
from delicious_assets.compute.engine import sql
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.surprise.report import experts
from delicious_assets.mining.surprise.spear import spear
from delicious_assets_tests.tastes import posts_with_tastes


def posts_of(saves):
    rows = [(str(user), str(bookmark), datetime(2008, 1, day, tzinfo=UTC)) for user, bookmark, day in saves]
    schema = {"user_id": pl.String, "bookmark": pl.String, "posted_at": pl.Datetime("us", "UTC")}
    return pl.DataFrame(rows, schema=schema, orient="row")


@pytest.fixture(scope="module")
def days():
    """The day on which each of 9 users saved each of 40 bookmarks, or 0; with ties and lone savers."""
    rng = np.random.default_rng(0)
    return rng.integers(1, 4, (9, 40)) * (rng.random((9, 40)) < 0.25)


def saves_of(days):
    return posts_of((user, bookmark, day) for (user, bookmark), day in np.ndenumerate(days) if day)


def test_the_worked_example_of_noll_et_al():
    saves = [("A", 1, 1), ("B", 1, 2), ("A", 2, 1), ("B", 2, 2), ("C", 2, 3), ("C", 3, 1), ("D", 3, 2)]
    users = spear(posts_of(saves)).users
    assert users.select("user_id", "rank").rows() == [("A", 1), ("B", 2), ("C", 3), ("D", 4)]
    assert users["expertise"].to_list() == pytest.approx([0.42154381, 0.32808641, 0.21227046, 0.03809933])


def test_expertise_is_the_leading_singular_vector_of_the_credits(days):
    credits = np.sqrt((days[None] >= days[:, None]).sum(axis=1)) * (days > 0)
    leading = np.linalg.svd(credits)[0][:, 0]
    found = spear(saves_of(days))
    assert found.is_converged
    np.testing.assert_allclose(found.users.sort("user_id")["expertise"], leading / leading.sum(), atol=1e-8)


def test_row_order_changes_no_bit(days):
    assert_frame_equal(spear(saves_of(days).reverse()).users, spear(saves_of(days)).users, check_exact=True)


def test_counts_of_other_posts_are_refused(days):
    with pytest.raises(ValueError, match="exactly these posts"):
        spear(saves_of(days), pl.DataFrame({"bookmark": "0", "users": 99}))


def test_stopping_early_is_reported(days):
    assert not spear(saves_of(days), spear_iterations=2).is_converged


@pytest.mark.parametrize("saves", [[], [("A", 1, 1)], [("A", 1, 1), ("B", 2, 1)]])
def test_with_nothing_shared_nobody_is_an_expert(saves):
    with pytest.raises(TooLittleData, match="two savers"):
        spear(posts_of(saves))


def test_one_users_unshared_pages_collapse_it_and_then_no_expert_is_listed(days):
    sound = spear(saves_of(days))
    flooded = spear(pl.concat([saves_of(days), posts_of(("flood", f"own{n}", 1) for n in range(1000))]))
    assert flooded.users.row(0, named=True)["expertise"] > 0.99
    assert "goes to 1 of 10 users" in flooded.notes["users"]
    assert not sound.notes
    assert [len(experts.make(sql("FROM t", t=found.users))) for found in (sound, flooded)] == [9, 0]


def test_blocks_on_disk_change_no_digit(monkeypatch):
    posts = posts_with_tastes()
    whole = spear(posts, spear_iterations=3).users
    monkeypatch.setattr(engine, "block_bytes", lambda: 10_000)
    with (
        duckdb.connect() as connection,
        engine.session(connection),
        patch.object(spilling, "parquet", wraps=spilling.parquet) as from_disk,
    ):
        assert_frame_equal(spear(posts, spear_iterations=3).users, whole, check_exact=True)
    assert from_disk.call_count > 1
