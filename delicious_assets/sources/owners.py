"""Work out who owns a personal export.

The file's name is the owner, unless an app chose that name or another file shares it.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath

from delicious_assets.sources.records import Source

_EXTENSIONS = re.compile(r"(\.[^.]+)?(\.(gz|bz2|xz|zst))*$", re.IGNORECASE)
_NUMBERED_PART = re.compile(
    r"(?i)(part|chunk|page)[-_ ]?\d+|metadata_\d+_to_\d+|tweets(-part\d+)?|following_accounts"
)
_GENERIC_WORDS = re.compile(
    r"(?i)(bookmark|export|backup|download|link|post|item|article|favou?rite|feed|data|file|tag|pin|save)s?|all"
    r"|my|old|new|latest|archive|library|inbox|takeout|html|json|csv|xml|rss|atom|ril|delicious|pinboard|pocket"
    r"|diigo|raindrop|io|instapaper|wallabag|linkding|linkwarden|karakeep|hoarder|omnivore|readwise|reader"
    r"|zotero|shaarli|firefox|chrome|safari|edge|default|(19|20)\d\d"
)


def stem(name: str) -> str:
    """Return a file's name without its extension and compression suffixes, in Unicode NFC."""
    return unicodedata.normalize(
        "NFC", (_EXTENSIONS.sub("", name, 1) or name).encode(errors="replace").decode()
    )


def with_owners(sources: Sequence[Source]) -> list[Source]:
    """Return the sources, with a folder's name as `named_after` where file names do not tell the owner."""
    paths = [source.path.absolute() for source in sources]
    found = _owners_of_namesakes(paths)
    found |= {p: p.parent.name for p in paths if p not in found and _NUMBERED_PART.fullmatch(stem(p.name))}
    return [replace(source, named_after=found.get(path)) for source, path in zip(sources, paths, strict=True)]


def owners_in_archive(archive: str, members: Iterable[str]) -> dict[str, str]:
    """Map each archive member that is not named after its owner to its folder's name, or the archive's."""
    paths = {member: PurePath(member) for member in members}
    found = _owners_of_namesakes(paths.values())
    generic_names = defaultdict(set)
    for path in filter(lambda path: _is_generic_name(stem(path.name)), paths.values()):
        generic_names[path.parent].add(_name_key(path))
    for path in paths.values():
        # bookmarks-1.html and bookmarks-2.html may be two people's.
        if path not in found and (
            _name_key(path) == "part" or generic_names[path.parent] == {_name_key(path)}
        ):
            found[path] = _innermost_owner(path.parent.parts) or archive
    return {member: found[path] for member, path in paths.items() if path in found}


def _owners_of_namesakes(paths: Iterable[PurePath]) -> dict[PurePath, str]:
    """Map files that share a name to owners, which are taken from the folders that tell them apart."""
    namesakes = defaultdict(set)
    for path in paths:
        namesakes[_name_key(path)].add(path)
    found: dict[PurePath, str] = {}
    for group in namesakes.values():
        shared = set.intersection(*(set(path.parent.parts) for path in group))
        folders = {
            p: _innermost_owner([part for part in p.parent.parts if part not in shared]) for p in group
        }
        named = {path: folder for path, folder in folders.items() if folder}
        if len(set(named.values())) < 2:
            continue
        if _is_generic_name(stem(min(group).name)):
            found |= named
        elif len({(path.parent.parent, path.name) for path in named}) == 1:
            # Either name may be the person's, and both together never join two people.
            found |= {path: f"{folder}/{stem(path.name)}" for path, folder in named.items()}
    return found


def _name_key(path: PurePath) -> str:
    """Return the stem by which file names are compared. All numbered parts, such as `part-1`, share one."""
    return "part" if _NUMBERED_PART.fullmatch(stem(path.name)) else stem(path.name)


def _innermost_owner(folders: Sequence[str]) -> str | None:
    """Return the innermost folder name that could be a person's, looking no higher than an inbox."""
    for folder in reversed(folders):
        if folder == "inbox":
            break
        name = stem(folder) if re.search(r"(?i)\.(zip|7z|tar|tgz)\b", folder) else stem(f"{folder}.d")
        if not _is_generic_name(name):
            return name
    return None


def _is_generic_name(name: str) -> bool:
    """Tell whether a name has only dates and words such as `export`. A bare number may be a user's id."""
    words = [word for word in re.findall(r"[^\W\d_]+|\d+", name) if not _GENERIC_WORDS.fullmatch(word)]
    return bool(_NUMBERED_PART.fullmatch(name)) or (words != [name] and all(map(str.isdigit, words)))
