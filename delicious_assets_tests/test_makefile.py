"""What each target of the Makefile would install in a fresh checkout."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize("target", ["run", "explore", "ui", "test", "lint", "docs", "install"])
def test_only_development_targets_install_development_tools(target, tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    plan = subprocess.run(["make", "-n", target], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "--editable .\n" in plan.stdout
    assert (".[dev]" in plan.stdout) == (target not in ("run", "explore", "ui"))
