"""No edit of the code that makes a table can leave its version as it was."""

from delicious_assets.assets.freshness import step_version
from delicious_assets.assets.graph import MAKER, STEPS
from delicious_assets.store import code_version
from delicious_assets.store.catalogue import CATALOGUE


def changed_by_editing(module, monkeypatch):
    before, source_hash = {step: step_version(step) for step in STEPS}, code_version._source_hash
    with monkeypatch.context() as patch:
        patch.setattr(
            code_version, "_source_hash", lambda name: "edited" if name == module else source_hash(name)
        )
        code_version.code_version.cache_clear()
        changed = {step for step in STEPS if step_version(step) != before[step]}
    code_version.code_version.cache_clear()
    return changed


def test_an_edit_changes_the_versions_of_the_steps_that_import_it_and_no_others(monkeypatch):
    assert changed_by_editing("delicious_assets.mining.activity.dtw", monkeypatch) == {
        MAKER["activity_clusters"]
    }
    assert changed_by_editing("delicious_assets.engine", monkeypatch) == set(STEPS)


def test_every_module_that_computes_is_part_of_some_version(monkeypatch):
    packages = ("delicious_assets.mining", "delicious_assets.semantics")
    graph = code_version._graph()
    modules = {name for package in packages for name in graph.find_descendants(package)}
    hashed = set()
    monkeypatch.setattr(code_version, "_source_hash", lambda name: hashed.add(name))
    for step in STEPS:
        code_version.code_version.__wrapped__(step.compute.__module__)
    unversioned = {name for name in modules - hashed if not graph.find_children(name)}
    # These serve only the export command and the benchmarks.
    assert unversioned <= {"delicious_assets.semantics.graphml", "delicious_assets.mining.collusion.trials"}


def test_every_table_has_one_step():
    assert sorted(table for step in STEPS for table in step.tables) == sorted(CATALOGUE)
