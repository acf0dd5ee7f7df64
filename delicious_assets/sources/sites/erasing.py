"""Finding one person in a study's crawls, and removing them."""

import json
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from delicious_assets.sources.sites.journal import Journal, open_journal
from delicious_assets.sources.sites.settings import Crawl
from delicious_assets.store.locks import locked


def people_in(crawls: Path) -> dict[str, str | None]:
    """Everyone whom a crawl names, with their handles."""
    people: dict[str, str | None] = {}
    for folder in _folders(crawls):
        with _opened(folder) as journal:
            people |= {user: handle or people.get(user) for user, handle in journal.people().items()}
    return people


def names_of(typed: str, people: dict[str, str | None], alias: Callable[[str], str] = str) -> set[str]:
    """The id and the handle of whoever goes by this id, handle or `alias`."""
    for wanted in (typed, typed.removeprefix("@").lower()):
        found = [(user, handle) for user, handle in people.items() if wanted in (user, handle, alias(user))]
        if found:
            return {name for names in found for name in names if name}
    return set()


def erase(names: Collection[str], crawls: Path, entries: Iterable[Crawl]) -> tuple[int, list[Crawl]]:
    """Remove a person from every crawl. Returns the rows removed, and the entries without their targets."""
    removed, kept = 0, {entry.name: entry for entry in entries}
    for folder in _folders(crawls):
        with _opened(folder) as journal:
            is_their_feed = folder.name.startswith("feed-") and set() < journal.people().keys() <= set(names)
            targets = _remove(names, journal)
            removed += journal.counts["deleted"]
        if is_their_feed:
            shutil.rmtree(folder)
            kept.pop(folder.name, None)
        elif (entry := kept.get(folder.name)) and entry.targets:
            others = tuple(target for target in entry.targets if target not in targets)
            kept[folder.name] = entry.model_copy(update={"targets": others})
    return removed, [entry for entry in kept.values() if entry.targets or entry.site == "feed"]


def _remove(names: Collection[str], journal: Journal) -> set[str]:
    """Delete their rows and the cursors that name them. Returns the targets that would mean them."""
    targets = {f"u:{name}" for name in names} | {name for name in names if name.startswith("did:")}
    # A plain name is Pinboard's or a feed's, and not that of the Mastodon account.
    for name in (name for name in names if "." in name):
        targets |= {f"@{name}", f"@{name}".removesuffix(f"@{journal.cursor('domain')}")}
    words = "|".join(re.escape(word.removeprefix("did:web:")) for word in {*targets, *names})
    mention = re.compile(rf"(?<![\w.@#-])(?:{words})(?![\w.@-])")
    cursors = [
        key for key, value in journal.cursors("").items() if mention.search(f"{key} {json.dumps(value)}")
    ]
    for name in names:
        journal.remove(name)
    journal.save([], dict.fromkeys(cursors))
    journal.compact()
    return targets | {key.removeprefix("handle:") for key in cursors if key.startswith("handle:")}


def _folders(crawls: Path) -> list[Path]:
    return sorted(folder for folder in crawls.glob("*") if folder.is_dir())


@contextmanager
def _opened(folder: Path) -> Iterator[Journal]:
    with locked(folder / ".lock"), open_journal(folder) as journal:
        yield journal
