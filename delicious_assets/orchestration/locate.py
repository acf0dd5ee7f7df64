"""Decides which study a command means, and creates the demo."""

import re
from collections.abc import Sequence
from pathlib import Path

from delicious_assets.errors import InputError
from delicious_assets.sources.discovery import is_study
from delicious_assets.sources.sites.settings import CrawlSettings
from delicious_assets.study import source_list
from delicious_assets.study.folder import DEMO, StudyFolder, default_folder, no_study

_ENDINGS = re.compile(
    r"(\.(zip|7z|tar|tgz|gz|bz2|xz|zst|csv|tsv|txt|dat|parquet|jsonl?|xlsx|html?|xml|rss"
    r"|db|sqlite3?))+$",
    re.IGNORECASE,
)


def study_for_paths(folder: Path | None, paths: Sequence[Path]) -> StudyFolder:
    """Return the study for some sources: the one in `folder`, or else one named after the first path.

    New data joins other sources only in a study that is named.
    """
    for path in paths:
        source_list.refuse_address(path)
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        if is_study(path):
            raise InputError(f"{path}: this is a study, not a source. Run it with --study {path}.")
    study = StudyFolder(folder or DEMO.parent / (_ENDINGS.sub("", paths[0].resolve().name) or "study"))
    given, there = {path.resolve() for path in paths}, set(source_list.listed(study))
    # A listed source that is missing may have moved to one of `paths`; its content decides that later.
    if not folder and given != there and all(path.exists() for path in there - given):
        _refuse_unless_blank(study)
    if study.folder in given:
        raise InputError(
            f"{study.folder}: a source cannot be its own study. Name another folder with --study."
        )
    return study


def study_for_crawl(folder: Path | None, name: str) -> StudyFolder:
    """Return the study for a crawl: the one in `folder`, or else one named after the crawl."""
    study = StudyFolder(folder or DEMO.parent / name)
    # A crawl that was forgotten leaves its folder.
    is_listed = any(crawl.name == name for crawl in study.settings.of(CrawlSettings).sites)
    if not (folder or is_listed or (study.crawls / name).exists()):
        _refuse_unless_blank(study)
    return study


def study_to_run(folder: str | Path | None) -> StudyFolder:
    """Return a study that can run with no new sources: it exists, has files in its inbox, or is the demo."""
    study = StudyFolder(folder or default_folder())
    if _is_blank(study) and not is_new_demo(study):
        raise no_study(study.folder)
    return study


def is_new_demo(study: StudyFolder) -> bool:
    """Return whether this is the demo's default folder, and the demo has not been made yet."""
    return study.folder == DEMO.resolve() and _is_blank(study)


def make_demo(study: StudyFolder) -> None:
    """Fill a blank study with the synthetic community. A synthetic study stays as it is."""
    from delicious_assets.synthetic import community

    if study.settings.study.is_synthetic:
        return
    place = study.folder / "synthetic"
    if not _is_blank(study) or place.exists():
        raise InputError(f"{study.folder}: other data are here. Name a new folder for the demo with --study.")
    community().write(place)
    source_list.add_sources(study, [place])
    study.document["study"] = {"is_synthetic": True}


def _is_blank(study: StudyFolder) -> bool:
    """Return whether a folder has neither settings nor files in its inbox."""
    return not study.settings_file.exists() and not any(study.inbox.glob("*"))


def _refuse_unless_blank(study: StudyFolder) -> None:
    """Raise `InputError` if the study that a default name leads to already has other sources."""
    if not _is_blank(study):
        raise InputError(
            f"{study.folder}: this study already has other sources. To add to them, "
            f"pass --study {study.folder}; for a new study, pass another folder."
        )
