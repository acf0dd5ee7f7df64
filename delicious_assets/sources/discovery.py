"""List the sources in a file or folder, using file names only."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from delicious_assets.errors import InputError
from delicious_assets.sources.records import Source

_COMPRESSION_SUFFIXES = re.compile(r"(\.(gz|bz2|xz|zst))+$", re.IGNORECASE)
_UNFINISHED_SUFFIXES = (".part", ".crdownload", ".download", ".tmp")
_SYSTEM_FILES = {"__macosx", "thumbs.db", "desktop.ini"}

# Each data set of several files has two patterns: one for its main file, and one for its companions.
_FILE_SETS = {
    "hetrec": (
        r"user_tagged(artists|bookmarks|movies)(-timestamps)?\.dat",
        r"(tags|artists|bookmarks|movies|bookmark_tags|movie_\w+|user_artists"
        r"|user_(friends|contacts|ratedmovies)(-timestamps)?)\.dat",
    ),
    "bibsonomy": (r"tas(\.(txt|tsv|csv|dat))?", r"(bookmark|bibtex|relation)(\.(txt|tsv|csv|dat))?"),
}


def discover(path: Path) -> list[Source]:
    """Return the sources in a file or folder, in a fixed order. It opens no file and skips nested studies."""
    try:
        if path.is_dir():
            return list(_walk(path.resolve() if path.name in ("", "..") else path, set()))
        if path.is_file():
            return [Source(path, (path,))]
        cause = "not a regular file; save it to one first" if path.exists() else "no such file or folder"
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
    raise InputError(f"{path}: {cause}")


def is_study(path: Path) -> bool:
    """Tell whether a folder is a study."""
    return (path / "study.toml").is_file() or (path / "tables" / "FORMAT").is_file()


def is_hidden(name: str) -> bool:
    """Tell whether a name is that of a hidden or system file, a lock or an unfinished download."""
    return (
        name.startswith((".", "~$"))
        or name.lower().endswith(_UNFINISHED_SUFFIXES)
        or name.lower() in _SYSTEM_FILES
    )


def unpacked_name(name: str) -> str:
    """Return a file name without compression suffixes such as `.gz`."""
    return _COMPRESSION_SUFFIXES.sub("", name)


def find_file_set(names: Iterable[str]) -> tuple[str, list[str]] | None:
    """Find a HetRec or BibSonomy data set among a folder's file names, and return its kind and its files."""
    normalized = {name: unpacked_name(name).lower() for name in names}
    for kind, (main, others) in _FILE_SETS.items():
        if any(re.fullmatch(main, name) for name in normalized.values()):
            return kind, [name for name in normalized if re.fullmatch(f"{main}|{others}", normalized[name])]
    return None


def _walk(folder: Path, seen: set[Path]) -> Iterator[Source]:
    """Yield the sources under a folder, recursively. The files of one data set make a single source."""
    if folder.resolve() in seen:  # A symbolic link can lead back to a folder that was already walked.
        return
    seen.add(folder.resolve())
    paths = sorted(path for path in folder.iterdir() if not is_hidden(path.name))
    _, set_files = find_file_set(path.name for path in paths if path.is_file()) or ("", [])
    if set_files:
        yield Source(folder, tuple(folder / name for name in set_files))
    for path in paths:
        if path.is_dir():
            yield from _walk(path, seen) if not _is_in_another_study(path, folder) else ()
        elif path.is_file() and path.name not in set_files:
            yield Source(path, (path,))


def _is_in_another_study(path: Path, folder: Path) -> bool:
    """Tell whether the subfolder `path` is a study, or a link into a study that `folder` is not part of."""
    if not path.is_symlink():
        return is_study(path)
    return any(
        is_study(place) and not folder.resolve().is_relative_to(place)
        for place in (path.resolve(), *path.resolve().parents)
    )
