"""Finds one person in a study's crawls, and removes them."""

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
    """Map the id of every user in any crawl under this folder to their handle, or to None."""
    people: dict[str, str | None] = {}
    for folder in _crawl_folders(crawls):
        with _open_locked_journal(folder) as journal:
            people |= {user: handle or people.get(user) for user, handle in journal.people().items()}
    return people


def resolve_names(
    typed: str, people: dict[str, str | None], to_pseudonym: Callable[[str], str] = str
) -> set[str]:
    """Return the ids and handles of the people whose id, handle or pseudonym is what was typed."""
    for spelling in (typed, typed.removeprefix("@").lower()):
        found = [
            (user, handle)
            for user, handle in people.items()
            if spelling in (user, handle, to_pseudonym(user))
        ]
        if found:
            return {name for names in found for name in names if name}
    return set()


def erase(names: Collection[str], crawls: Path, entries: Iterable[Crawl]) -> tuple[int, list[Crawl]]:
    """Remove a person from every crawl, and delete any feed crawl that holds only their posts.

    Return the number of rows removed, and the crawl entries without the targets that name the person.
    """
    removed, kept = 0, {entry.name: entry for entry in entries}
    for folder in _crawl_folders(crawls):
        with _open_locked_journal(folder) as journal:
            is_their_feed = folder.name.startswith("feed-") and set() < journal.people().keys() <= set(names)
            targets = _remove_from_journal(names, journal)
            removed += journal.counts["deleted"]
        if is_their_feed:
            shutil.rmtree(folder)
            kept.pop(folder.name, None)
        elif (entry := kept.get(folder.name)) and entry.targets:
            others = tuple(target for target in entry.targets if target not in targets)
            kept[folder.name] = entry.model_copy(update={"targets": others})
    return removed, [entry for entry in kept.values() if entry.targets or entry.site == "feed"]


def _remove_from_journal(names: Collection[str], journal: Journal) -> set[str]:
    """Delete a person's rows, and the mentions and cursors that name them. Return the targets that do."""
    targets = {f"u:{name}" for name in names} | {name for name in names if name.startswith("did:")}
    # A name without a dot comes from Pinboard or a feed, so it must not match a Mastodon account.
    for name in (name for name in names if "." in name):
        targets |= {f"@{name}", f"@{name}".removesuffix(f"@{journal.cursor('domain')}")}
    words = "|".join(re.escape(word.removeprefix("did:web:")) for word in {*targets, *names})
    mention = re.compile(rf"(?<![\w.@#-])(?:{words})(?![\w.@-])")
    cursors = [
        key for key, value in journal.cursors("").items() if mention.search(f"{key} {json.dumps(value)}")
    ]
    for name in names:
        journal.remove_user(name)
    journal.rewrite_posts(journal.erased.remove_from)
    journal.link_replies()
    journal.save([], dict.fromkeys(cursors))
    journal.compact()
    return targets | {key.removeprefix("handle:") for key in cursors if key.startswith("handle:")}


def _crawl_folders(crawls: Path) -> list[Path]:
    """Return the folder of each crawl, sorted by name."""
    return sorted(folder for folder in crawls.glob("*") if folder.is_dir())


@contextmanager
def _open_locked_journal(folder: Path) -> Iterator[Journal]:
    """Lock a crawl's folder, waiting if necessary, and yield its journal."""
    with locked(folder / ".lock"), open_journal(folder) as journal:
        yield journal
