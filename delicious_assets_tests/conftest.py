import gc
import os
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import duckdb
import pytest
from alembic.script import ScriptDirectory
from hypothesis import HealthCheck, Phase, settings

from delicious_assets import Study
from delicious_assets.compute import engine
from delicious_assets.store.locks import locked
from delicious_assets.synthetic import community
from delicious_assets_tests.studies import QUICK, copy_study, follows_csv, new_study, posts_csv, run

settings.register_profile(
    "shrinking", max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
# Shrinking a failure takes minutes. Ask for it with `--hypothesis-profile shrinking`.
settings.register_profile("quick", settings.get_profile("shrinking"), phases=[Phase.explicit, Phase.generate])
settings.load_profile("quick")
# A developer's own study, key, webhook and Dagster instance are not for tests.
for variable in ("DELICIOUS_STUDY", "DELICIOUS_PSEUDONYM_KEY", "DELICIOUS_WEBHOOK_URL", "DAGSTER_HOME"):
    os.environ.pop(variable, None)
gc.set_threshold(50_000)  # As the command line does.
# Dagster reloads all its migration scripts six times for each instance that it opens: a fifth of a small run.
ScriptDirectory.from_config = cache(ScriptDirectory.from_config)

HOSTILE = [
    "<script>alert(1)</script>",
    "</script>",
    "$x$",
    "a|b",
    "=1+1",
    "it's",
    '"q"',
    "שלום",
    "日本語",
    "a.b[0]",
]


@pytest.fixture
def small_blocks(monkeypatch):
    """A session in which our own arrays may take only so many bytes. It must come to splitting rows."""

    @contextmanager
    def session(size):
        monkeypatch.setattr(engine, "block_bytes", lambda: size)
        with (
            duckdb.connect() as connection,
            engine.session(connection),
            patch.object(engine.Query, "write", autospec=True, side_effect=engine.Query.write) as write,
        ):
            yield
        assert any("PARTITION_BY" in call.args[-1] for call in write.call_args_list if len(call.args) > 2)

    return session


@pytest.fixture(scope="session")
def build_once(tmp_path_factory):
    """Builds a named study once for all the processes of a test run."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def build(name, create, *arguments, **options):
        with locked(root / f"{name}.lock"):
            if not (root / name).exists():
                create(root / name)
                run(root / name, *arguments, **options)
        return Study(root / name)

    return build


@pytest.fixture(scope="session")
def built(build_once):
    """A small synthetic study with every table. Not to be changed."""

    def create(folder):
        study = new_study(folder, settings=QUICK + "[study]\nis_synthetic = true\n")
        community(users=150, months=36).write(study.inbox)

    return build_once("built", create)


@pytest.fixture
def copy_of_built(built, tmp_path):
    return copy_study(built, tmp_path / "copy")


def _posts(users=12, months=3, tags=("a", "b", "c", "d")):
    return [
        (f"u{u}", f"b{(u + b) % 15}", list(tags[b % 3 : b % 3 + 2 + u % 2]), f"2008-{b % months + 1:02}-1{b}")
        for u in range(users)
        for b in range(2 + u % 7)
    ]


_RING = [(f"u{u}", f"u{(u + step) % 12}") for u in range(12) for step in (1, 2, 10, 11)]


@pytest.fixture(scope="session")
def degenerate_studies(build_once):
    files = {
        "one_user_no_follows": {"posts.csv": posts_csv(_posts(users=1))},
        "one_month_no_tags": {"posts.csv": posts_csv(_posts(months=1, tags=())), "f.csv": follows_csv(_RING)},
    }
    return {name: build_once(name, lambda f, name=name: new_study(f, files[name])) for name in files}


@pytest.fixture(scope="session")
def hostile_study(build_once):
    """Users, bookmarks and tags that would run as code if they were not kept as text."""
    users = {f"u{n}": f"{text}{n}" for n, text in enumerate([*HOSTILE, "-2", "@x"])}
    posts = [
        (users[user], f"javascript:alert('{mark}')", HOSTILE[n % 7 : n % 7 + 4], time)
        for n, (user, mark, _, time) in enumerate(_posts())
    ]
    files = {
        "posts.csv": posts_csv(posts),
        "it's [1].csv": follows_csv([(users[a], users[b]) for a, b in _RING]),
    }
    return build_once("host'ile [x]", lambda folder: new_study(folder, files), through_dagster=True)
