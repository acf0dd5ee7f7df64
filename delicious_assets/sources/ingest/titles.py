"""The merged titles, from the last merge and the readings that have come or gone since."""

import json
from collections.abc import Mapping
from pathlib import Path

from delicious_assets.engine import Query, parquet, spill, sql, union
from delicious_assets.sources import merge
from delicious_assets.sources.ingest.listing import reading_folder
from delicious_assets.sources.redactions import Redactions
from delicious_assets.store.cache import caching, is_cached
from delicious_assets.store.code_version import code_version
from delicious_assets.store.files import fingerprint, read_json
from delicious_assets.study.folder import StudyFolder


def titles_folder(study: StudyFolder, readings: Mapping[str, str]) -> Path:
    """`readings` has each one's key, and what else tells its content."""
    return study.cache / "merged" / f"titles-{code_version(__name__)}-{fingerprint(dict(readings))}"


def merged_titles(study: StudyFolder, readings: Mapping[str, str], redactions: Redactions) -> Query:
    folder = titles_folder(study, readings)
    if not is_cached(folder, study.store.hashes):
        with caching(folder, study.store.hashes) as draft:
            _merge(study, readings, redactions).write(draft / "titles.parquet")
            (draft / "readings.json").write_text(json.dumps(dict(readings)))
    return parquet([folder / "titles.parquet"])


def _merge(study: StudyFolder, readings: Mapping[str, str], redactions: Redactions) -> Query:
    folders = [reading_folder(study, key) for key in readings]
    for earlier in (study.cache / "merged").glob(f"titles-{code_version(__name__)}-*"):
        differences = read_json(earlier / "readings.json").items() ^ readings.items()
        changed = {reading_folder(study, key) for key, _ in differences}
        if set(folders) - changed and all(is_cached(one, study.store.hashes) for one in (earlier, *changed)):
            touched = spill(_touched(changed, folders))
            kept = "FROM titles ANTI JOIN touched USING (bookmark)"
            return union(
                [
                    sql(kept, titles=merge.files([earlier], "titles"), touched=touched),
                    merge.merge_titles(folders, redactions, only=touched),
                ]
            )
    return merge.merge_titles(folders, redactions)


def _touched(changed: set[Path], folders: list[Path]) -> Query:
    """The bookmarks that `changed` readings name, or whose posts they make private or hide."""
    named = [merge.files(changed, "titles"), merge.files(changed, "posts")]
    if redactions := Redactions.of(changed):
        named.append(redactions.affected(merge.files(folders, "posts")))
    return sql("SELECT DISTINCT * FROM t", t=union(sql("SELECT bookmark FROM t", t=rows) for rows in named))
