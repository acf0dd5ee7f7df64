"""The three kinds of suggestion under `resources.memory`."""

import tracemalloc
from contextlib import contextmanager
from unittest.mock import patch

import duckdb
import pytest

from delicious_assets.compute import engine
from delicious_assets.compute.engine import collect, spill, sql
from delicious_assets.mining.interests import reasons, saves
from delicious_assets.mining.interests.similar import similar_users
from delicious_assets.mining.recommendations import baselines, model
from delicious_assets.mining.recommendations.suggest import suggest_bookmarks
from delicious_assets.semantics.tagging import candidates
from delicious_assets.semantics.tagging.model import fit_tag_model
from delicious_assets_tests.tastes import posts_with_tastes

pytestmark = pytest.mark.slow


@contextmanager
def blocks_of(size):
    with (
        duckdb.connect() as connection,
        engine.session(connection),
        patch.object(engine, "block_bytes", lambda: size),
    ):
        yield


@pytest.mark.parametrize(
    ("analysis", "tables", "size", "in_blocks"),
    [
        (similar_users, ["pairs", "scores"], 50_000, (saves, "csr_array")),
        (suggest_bookmarks, ["bookmarks", "scores"], 100_000, (reasons, "spill")),
        (fit_tag_model, ["cues", "ranker", "scores"], 2_000_000, (candidates, "find_candidates")),
    ],
)
def test_small_blocks_change_no_result(analysis, tables, size, in_blocks):
    def run(size):
        with blocks_of(size), patch.object(*in_blocks, side_effect=getattr(*in_blocks)) as work:
            found = analysis(posts_with_tastes())
            return [
                sorted(map(repr, collect(getattr(found, name)).rows())) for name in tables
            ], work.call_count

    (whole, few), (in_parts, many) = run(2**32), run(size)
    assert many > 2 * few
    assert in_parts == whole


@pytest.mark.parametrize("analysis", [similar_users, suggest_bookmarks])
def test_arrays_take_only_so_many_bytes_a_post_beyond_the_blocks(analysis, monkeypatch):
    # As in a large study, these are few beside all bookmarks.
    for module, name in (
        (model, "_EASE_BOOKMARKS"),
        (baselines, "_EASE_BOOKMARKS"),
        (baselines, "_ALS_BOOKMARKS"),
    ):
        monkeypatch.setattr(module, name, 200)
    monkeypatch.setattr(model, "_MAX_BOOKMARKS", 1000)
    count = 600_000
    synthetic = f"""
        SELECT DISTINCT ON (user_id, bookmark)
            'u' || i % 2000 AS user_id, 'b' || hash(i) % 200_000 AS bookmark,
            if(i % 2000 < 800, ['t' || hash(i, 1) % 5000], []) AS tags, to_timestamp(i) AS posted_at
        FROM range({count}) t(i)"""
    analysis(posts_with_tastes())  # Loads the kernels.
    with blocks_of(8_000_000):
        posts = spill(sql(synthetic))
        tracemalloc.start()
        analysis(posts, test_users=50, neighbours=10)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 70 * count
