import subprocess
import sys

import pytest

COMPILED = """
import numpy as np
from delicious_assets.mining.activity import centroids, tslearn_cache
centroids.barycentre([np.arange(5.0), np.arange(7.0)])
stats = [kernel.stats for kernel in tslearn_cache.tslearn_kernels()]
print(sum(len(one.cache_hits) for one in stats), sum(len(one.cache_misses) for one in stats))
"""


@pytest.mark.slow
def test_a_second_process_loads_tslearn_s_kernels_and_compiles_none(tmp_path, monkeypatch):
    """If this fails after an upgrade, Numba's private names have changed, and each run pays for it."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    first, second = (
        subprocess.check_output([sys.executable, "-c", COMPILED], text=True).split() for _ in range(2)
    )
    assert (first[0], second[1]) == ("0", "0")
    assert int(second[0]) > 0
