"""Compiled kernels and their cache on disk."""

import subprocess
import sys

MODULE = """
from typing import NamedTuple
from delicious_assets.compute.kernels import kernel

class {name}(NamedTuple):
    value: int

@kernel()
def double(given):
    return 2 * given.value
"""
SCRIPT = "from sample import *; print(double({name}(21)), double.stats.cache_hits.total())"


def test_a_kernel_is_cached_and_survives_an_upgrade_that_renames_its_argument_s_class(tmp_path):
    def call(name):
        command = [sys.executable, "-B", "-c", SCRIPT.format(name=name)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    (tmp_path / "sample.py").write_text(MODULE.format(name="Old"))
    assert [call("Old"), call("Old")] == ["42 0\n", "42 1\n"]
    (tmp_path / "sample.py").write_text(MODULE.format(name="Renamed"))
    assert call("Renamed") == "42 0\n"
