"""The real data sets, which may not be redistributed. Tests that need one skip without it."""

import os
from pathlib import Path

import pytest

ROOT = Path(os.environ.get("DELICIOUS_REAL_DATA", Path(__file__).resolve().parents[2] / "shared"))


def real(name):
    path = ROOT / name
    if not path.exists():
        pytest.skip(f"{name} is not under DELICIOUS_REAL_DATA")
    return path
