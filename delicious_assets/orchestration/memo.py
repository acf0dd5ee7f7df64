"""Pieces of a step's work that a study keeps for as long as their months' posts stay the same."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from io import BytesIO
from pathlib import Path

import polars as pl

from delicious_assets.months import Key, Need, Piece
from delicious_assets.orchestration.freshness import step_version
from delicious_assets.orchestration.step import Step
from delicious_assets.store.files import fingerprint
from delicious_assets.store.manifest import Manifest
from delicious_assets.study.folder import StudyFolder


class StudyMemo:
    """What a step gets for its parameter `memo`. The step's lock keeps other writers away.

    A file is named after its need and its content. So one that a crash cut short is simply made again.
    """

    def __init__(self, step: Step, study: StudyFolder, posts: Manifest | None) -> None:
        self._folder = study.cache / "results" / f"{step.name}.months"
        self._version = step_version(step)
        self._digests = {month: part.digest for month, part in posts.parts.items()} if posts else {}
        self._used: set[Path] = set()

    def __call__(
        self, kind: str, needs: Mapping[Key, Need], work: Callable[[list[Key]], Iterable[Piece]]
    ) -> Iterator[Piece]:
        self._folder.mkdir(parents=True, exist_ok=True)
        names = {key: self._name(kind, key, need) for key, need in needs.items()}
        stored = {file.stem: file for file in self._folder.iterdir()}
        kept = {
            key: stored[name] for key, name in names.items() if name in stored and _is_whole(stored[name])
        }
        missing = [key for key in needs if key not in kept]
        made = iter(work(missing) if missing else ())
        for key, name in names.items():
            if key in kept:
                content = kept[key].read_bytes()
            else:
                row = pl.DataFrame({column: values.implode() for column, values in next(made).items()})
                content = row.write_ipc(None, compression="lz4").getvalue()
                kept[key] = self._folder / f"{name}{_suffix(content)}"
                kept[key].write_bytes(content)
            self._used.add(kept[key])
            yield {column.name: column[0].rename(column.name) for column in pl.read_ipc(BytesIO(content))}

    def drop_unused(self) -> None:
        for file in set(self._folder.glob("*")) - self._used:
            file.unlink()

    def _name(self, kind: str, key: object, need: Need) -> str:
        months = {m: d for m, d in self._digests.items() if need.first_month <= m <= need.last_month}
        return fingerprint(self._version, kind, key, months, need.facts)


def _suffix(content: bytes) -> str:
    return f".{hashlib.sha256(content).hexdigest()[:16]}"


def _is_whole(file: Path) -> bool:
    return file.suffix == _suffix(file.read_bytes())
