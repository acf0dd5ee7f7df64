import polars as pl
import polars.selectors as cs
import pytest

from delicious_assets.compute.engine import sql
from delicious_assets_tests.report.awkward import NAMES


@pytest.fixture(scope="session")
def awkward_tables(built):
    """The small study's tables, with its leading tags and its first ring's members renamed."""
    tags = built.sql("SELECT tag FROM tag_popularity ORDER BY posts DESC, tag")["tag"]
    members = built.table("collusion_rings")["users"][0]
    names = dict(zip(tags, NAMES, strict=False)) | dict(zip(members, NAMES, strict=False))
    names |= {f"tag:{old}": f"tag:{new}" for old, new in names.items()}
    renamed = cs.string().replace(names), cs.list(cs.string()).list.eval(pl.element().replace(names))
    return {
        name: sql("FROM t", t=built.table(name).with_columns(renamed)) for name in built.store.manifests()
    }
