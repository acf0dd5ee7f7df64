"""Old clients, small containers and read-only disks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import delicious_assets
from delicious_assets_tests.studies import delicious

pytestmark = pytest.mark.slow

# Root may write anywhere, unless it gives that up.
UNPRIVILEGED = (
    ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
)
MAIN = "from delicious_assets.cli import main; main()"


def python(code, *arguments, folder=None, **environment):
    command = [*UNPRIVILEGED, sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)


@pytest.fixture
def read_only():
    folders = []

    def make(folder):
        folders.append(folder)
        subprocess.run(["chmod", "-R", "a-w", folder], check=True)

    yield make
    for folder in folders:
        subprocess.run(["chmod", "-R", "u+w", folder], check=True)


@pytest.mark.slow
def test_every_view_opens_in_duckdb_1(built):
    old = os.environ.get("DELICIOUS_OLD_DUCKDB") or pytest.skip("`make test-all` installs DuckDB 1.0")
    code = """import duckdb, sys
assert duckdb.__version__ < "2"
notebook = duckdb.connect(sys.argv[1], read_only=True)
for (name,) in notebook.sql("SHOW TABLES").fetchall():
    print(name, notebook.sql(f"SELECT count(hash(t)) FROM {name} t").fetchone()[0])"""
    result = python(code, "../delicious.duckdb", folder=built.inbox, PYTHONPATH=old)
    expected = {name: str(manifest.rows) for name, manifest in built.store.manifests().items()}
    assert dict(map(str.split, result.stdout.splitlines())) == expected, result.stderr


def test_the_memory_default_follows_a_slurm_job_s_limit():
    result = python(
        "from delicious_assets.compute.engine import default_memory as m; print(m())",
        SLURM_MEM_PER_NODE="3000",
    )
    assert int(result.stdout) == pytest.approx(1e9, rel=0.07)


def test_a_read_only_study_can_be_read_and_says_why_it_cannot_be_run(copy_of_built, read_only, tmp_path):
    shutil.rmtree(copy_of_built.cache)
    read_only(copy_of_built.folder)
    tag = copy_of_built.table("tag_popularity")["tag"][0]
    for command in (
        ["status"],
        ["query", "FROM posts"],
        ["tag", tag],
        ["export", "tag_cloud", "-o", tmp_path],
    ):
        result = python(MAIN, *command, "--study", copy_of_built.folder)
        assert (result.returncode, result.stderr) == (0, ""), command
    for command, words in {"run": "read-only", "export posts": "may not read or write here"}.items():
        result = python(MAIN, *command.split(), "--study", copy_of_built.folder)
        assert (result.returncode, words in result.stderr, result.stderr.count("\n")) == (2, True, 1), (
            result.stderr
        )


def test_a_read_only_install_with_no_home_runs_its_kernels(tmp_path, read_only):
    install = tmp_path / "install"
    shutil.copytree(
        Path(delicious_assets.__file__).parent,
        install / "delicious_assets",
        ignore=shutil.ignore_patterns("__py*"),
    )
    read_only(install)
    code = "import delicious_assets as d; print(d.__file__, len(d.spear(d.community(users=100).posts).users))"
    result = python(code, folder=install, HOME=str(install), XDG_CACHE_HOME=str(install), NUMBA_CACHE_DIR="")
    assert result.stdout == f"{install}/delicious_assets/__init__.py 100\n", result.stderr


@pytest.mark.parametrize(("system", "machine"), [("win32", "AMD64"), ("darwin", "x86_64")])
def test_other_platforms_are_refused_at_once(monkeypatch, system, machine):
    monkeypatch.setattr("delicious_assets.cli.sys", SimpleNamespace(platform=system))
    monkeypatch.setattr("platform.machine", lambda: machine)
    result = delicious("settings")
    assert (result.exit_code, "runs on Linux" in result.stderr) == (2, True)
