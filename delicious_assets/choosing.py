"""Which study a command means, and which sources it lists."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import tomlkit

from delicious_assets.errors import InputError
from delicious_assets.settings.assigning import assign
from delicious_assets.study import DEMO, Study, default_folder

_ENDINGS = re.compile(r"(\.(zip|gz|bz2|csv|tsv|txt|dat|parquet|jsonl?|xlsx|html?|xml|rss))+$", re.IGNORECASE)


def choose_study(folder: Path | None, paths: Sequence[Path], *, with_demo: bool = True) -> Study:
    """The study that is named; else the one named after the first path; else the demo.

    A study with nothing to read becomes the demo, unless `with_demo` is off.
    """
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
    if paths and not folder:
        first = paths[0].resolve()
        if (first / "study.toml").exists():
            raise InputError(f"{paths[0]}: this is a study. Run it with --study {paths[0]}.")
        study = Study(DEMO.parent / (_ENDINGS.sub("", first.name) or "study"))
        _refuse_other_sources(study, paths)
    else:
        study = Study(folder or default_folder())
    if study.folder in (path.resolve() for path in paths):
        raise InputError(
            f"{study.folder}: a source cannot be its own study. Name another folder with --study."
        )
    is_blank = not study.settings_file.exists() and not any(study.inbox.glob("*"))
    if with_demo and is_blank and not paths:
        _write_demo(study)
    return study


def add_sources(study: Study, paths: Iterable[Path]) -> None:
    for path in (path.resolve() for path in paths):
        if path not in listed(study) and not path.is_relative_to(study.inbox):
            # Paths within the study are relative, so that it can be moved.
            shown = path.relative_to(study.folder) if path.is_relative_to(study.folder) else path
            study.document.setdefault("sources", tomlkit.aot()).append({"path": str(shown)})


def forget_sources(study: Study, paths: Iterable[Path]) -> None:
    for path in (path.resolve() for path in paths):
        if path not in listed(study):
            raise InputError(f"{path}: not among the sources in {study.settings_file}.")
        study.document.setdefault("sources", []).pop(listed(study).index(path))


def move_source(study: Study, old: Path, new: Path) -> None:
    entries, paths = study.document.setdefault("sources", []), listed(study)
    for key, value in entries[paths.index(old)].items():
        entries[paths.index(new)].setdefault(key, value)
    forget_sources(study, [old])


def listed(study: Study) -> list[Path]:
    return [study.resolve(entry.path).resolve() for entry in study.settings.sources]


def _refuse_other_sources(study: Study, paths: Sequence[Path]) -> None:
    """A listed source that is missing may have moved to one of `paths`; its content decides that later."""
    given, there = {path.resolve() for path in paths}, set(listed(study))
    if study.settings_file.exists() and given != there and all(path.exists() for path in there - given):
        raise InputError(
            f"{study.folder}: this study already has other sources. To add these to it, "
            f"pass --study {study.folder}; for a new study, pass another folder."
        )


def _write_demo(study: Study) -> None:
    from delicious_assets.synthetic import community

    with study.locked():
        community().write(study.folder / "synthetic")
        study.document["study"] = {"is_synthetic": True}
        add_sources(study, [study.folder / "synthetic"])
        study.save()


def apply_settings(study: Study, assignments: Sequence[str]) -> None:
    assign(study.document, assignments)
