"""Rules about imports that the layers in pyproject.toml cannot state."""

import re
from pathlib import Path

import grimp

import delicious_assets

PACKAGE = Path(delicious_assets.__file__).parent
DECLARING = {"assets", "tables", "report", "figures", "lookups", "graphs", "charts", "legend", "columns"}


def test_methods_and_readers_import_neither_dagster_nor_the_store():
    imports = grimp.build_graph("delicious_assets", include_external_packages=True, cache_dir=None)
    families = "|".join(["common", "mining", "semantics", "synthetic", "sources"])
    # These keep files of their own in a study: cached readings, crawls and deliveries of flags.
    stateful = r"sources\.(ingest|sites)|mining\.alerts"
    methods = [
        module
        for module in imports.modules
        if re.match(rf"delicious_assets\.(?!{stateful})({families})\b", module)
        and module.rpartition(".")[2] not in DECLARING
    ]
    assert len(methods) > 200
    forbidden = re.compile(r"dagster|delicious_assets\.(store|study|build)\b")
    assert [m for m in methods if any(map(forbidden.match, imports.find_upstream_modules(m)))] == []


def test_only_orchestration_imports_dagster_and_only_one_module_its_private_names():
    def files_with(pattern):
        return {
            str(file.relative_to(PACKAGE))
            for file in PACKAGE.rglob("*.py")
            if re.search(pattern, file.read_text(), re.MULTILINE)
        }

    assert {file.split("/")[0] for file in files_with(r"^ *(import|from) dagster")} == {"orchestration"}
    assert files_with(r"dagster\w*\._|dagster_shared|from dagster\S* import .*\b_") == {
        "orchestration/dagster_internals.py"
    }
