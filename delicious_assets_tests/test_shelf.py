"""What is too large for the memory setting lies on disk, and gives the same results there."""

import mmap
import os
import platform
import subprocess
import sys
from unittest.mock import patch

import duckdb
import numpy as np
import polars as pl
import pytest

from delicious_assets.compute import engine
from delicious_assets.compute.spilling import SpillBuffer, disk_backed_array
from delicious_assets.semantics.focus.selection import tag_posts
from delicious_assets.semantics.measures.measured import measure, network_tables
from delicious_assets_tests.studies import new_study, posts_csv
from delicious_assets_tests.tastes import posts_with_tastes


@pytest.fixture
def tiny_blocks():
    with (
        duckdb.connect() as connection,
        engine.session(connection),
        patch.object(engine, "block_bytes", lambda: 800),
    ):
        yield


def is_on_disk(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


@pytest.mark.usefixtures("tiny_blocks")
def test_frames_keep_their_order_and_only_large_arrays_are_paged():
    numbers = pl.DataFrame({"number": range(1000)})
    shelf = SpillBuffer(numbers.iter_slices(30))
    assert any(engine.scratch_folder().glob("*.parquet"))
    assert pl.concat(shelf).equals(numbers)
    assert shelf.rows().pl().equals(numbers)
    assert [is_on_disk(disk_backed_array(size, np.int32)) for size in (10, 1000)] == [False, True]


def test_batches_are_full_though_a_file_s_groups_of_rows_are_small(tmp_path):
    numbers = pl.DataFrame({"number": range(100_000)})
    numbers.write_parquet(tmp_path / "numbers.parquet", row_group_size=1000)
    batches = list(engine.parquet([tmp_path / "numbers.parquet"]).batches(30_000))
    assert (len(batches), max(map(len, batches))) == (4, 30_000)
    assert pl.concat(batches).equals(numbers)


def test_a_network_on_disk_is_measured_and_named_the_same(request):
    posts = posts_with_tastes()
    named = tag_posts(posts, posts["tags"].explode().mode().min())
    whole = {name: engine.collect(rows) for name, rows in network_tables(named, measure(named.posts)).items()}
    request.getfixturevalue("tiny_blocks")
    measured = measure(named.posts)
    assert is_on_disk(measured.weights.data)
    for name, rows in network_tables(named, measured).items():
        assert sorted(map(repr, engine.collect(rows).rows())) == sorted(map(repr, whole[name].rows()))


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc has arenas.")
def test_a_run_keeps_freed_memory_in_few_arenas(tmp_path):
    study = new_study(tmp_path, {"posts.csv": posts_csv([("ann", "x", ["a"], "2008-01-10")])})
    script = """import atexit, ctypes, delicious_assets.cli as cli
atexit.register(ctypes.CDLL(None).malloc_stats)
cli.main()"""
    said = subprocess.run(
        [sys.executable, "-c", script, "run", "--study", study.folder, "--only", "posts"],
        env={name: value for name, value in os.environ.items() if name != "MALLOC_ARENA_MAX"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert 0 < said.stderr.count("Arena ") <= 1 + os.cpu_count()
