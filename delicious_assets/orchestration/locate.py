"""Which study a command means, and the demo."""

import re
from collections.abc import Sequence
from pathlib import Path

from delicious_assets.errors import InputError
from delicious_assets.sources.discovery import is_study
from delicious_assets.sources.sites.settings import CrawlSettings
from delicious_assets.study import source_list
from delicious_assets.study.folder import DEMO, StudyFolder, default_folder, no_study

_ENDINGS = re.compile(
    r"(\.(zip|7z|tar|tgz|gz|bz2|xz|zst|csv|tsv|txt|dat|parquet|jsonl?|xlsx|html?|xml|rss))+$", re.IGNORECASE
)


def study_for_paths(folder: Path | None, paths: Sequence[Path]) -> StudyFolder:
    """The study that is named, or else the one named after the first path.

    New data joins other sources only in a study that is named.
    """
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        if is_study(path):
            raise InputError(f"{path}: this is a study, not a source. Run it with --study {path}.")
    study = StudyFolder(folder or DEMO.parent / (_ENDINGS.sub("", paths[0].resolve().name) or "study"))
    given, there = {path.resolve() for path in paths}, set(source_list.listed(study))
    # A listed source that is missing may have moved to one of `paths`; its content decides that later.
    if not folder and given != there and all(path.exists() for path in there - given):
        _refuse_if_started(study)
    if study.folder in given:
        raise InputError(
            f"{study.folder}: a source cannot be its own study. Name another folder with --study."
        )
    return study


def study_for_crawl(folder: Path | None, name: str) -> StudyFolder:
    """The study that is named, or else the one named after the crawl."""
    study = StudyFolder(folder or DEMO.parent / name)
    # A crawl that was forgotten leaves its folder.
    is_listed = any(crawl.name == name for crawl in study.settings.of(CrawlSettings).sites)
    if not (folder or is_listed or (study.crawls / name).exists()):
        _refuse_if_started(study)
    return study


def study_to_run(folder: str | Path | None) -> StudyFolder:
    """A study that a run needs no sources for: one that exists or has files in its inbox, or the demo."""
    study = StudyFolder(folder or default_folder())
    if _is_blank(study) and not is_new_demo(study):
        raise no_study(study.folder)
    return study


def is_new_demo(study: StudyFolder) -> bool:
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
    return not study.settings_file.exists() and not any(study.inbox.glob("*"))


def _refuse_if_started(study: StudyFolder) -> None:
    if not _is_blank(study):
        raise InputError(
            f"{study.folder}: this study already has other sources. To add to them, "
            f"pass --study {study.folder}; for a new study, pass another folder."
        )
