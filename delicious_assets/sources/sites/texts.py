"""Keeps only a fingerprint of each text in a crawl's own files, when a study's settings ask for that."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from delicious_assets.settings.reading import PostSettings
from delicious_assets.sources.post import Post
from delicious_assets.sources.sites.journal import Journal, open_journal
from delicious_assets.sources.sites.rows import Message, replace_surrogates
from delicious_assets.store.locks import locked

NO_TEXT_MARKER = ".no_text"
"""This file in a crawl's folder says that the crawl holds no text, which spares each run the search."""
_BATCH_ROWS = 10_000


def may_store_text(settings: PostSettings) -> bool:
    """Tell whether these settings let a study store the text of messages."""
    return settings.keep_text and not settings.pseudonymize


def crawls_with_forbidden_text(crawls: Path, settings: PostSettings) -> list[Path]:
    """Return the folders of the crawls that may hold text although the settings forbid it."""
    folders = [] if may_store_text(settings) else [*crawls.glob("mastodon-*/"), *crawls.glob("bluesky*/")]
    return sorted(folder for folder in folders if not (folder / NO_TEXT_MARKER).exists())


def remove_forbidden_text(crawls: Path, settings: PostSettings) -> bool:
    """Replace every crawl's texts with fingerprints if the settings ask, and return whether there were any.

    This includes the crawls that the study no longer lists.
    """
    removed = 0
    for folder in crawls_with_forbidden_text(crawls, settings):
        with locked(folder / ".lock"):
            with open_journal(folder) as journal:
                removed += remove_stored_text(journal)
                journal.save([], {})
            (folder / NO_TEXT_MARKER).touch()
    return bool(removed)


def remove_stored_text(journal: Journal, key: str | None = None) -> int:
    """Replace each stored text, or that of the message with this key, with a fingerprint. Count them."""
    with_text, removed = ((id, fields) for id, fields in journal.posts(key) if fields.get("text")), 0
    while batch := list(islice(with_text, _BATCH_ROWS)):
        for (id, fields), change in zip(batch, _changes(one["text"] for _, one in batch), strict=True):
            journal.replace_post(id, fields | change)
        removed += len(batch)
    return removed


def without_text(posts: Sequence[Post]) -> list[Post]:
    """Return the posts, in order, with each message's text replaced by its fingerprint."""
    with_text = {at: post for at, post in enumerate(posts) if isinstance(post, Message) and post.text}
    changes = _changes(post.text for post in with_text.values()) if with_text else []
    changed = {at: replace(with_text[at], **change) for at, change in zip(with_text, changes, strict=True)}
    return [changed.get(at, post) for at, post in enumerate(posts)]


def _changes(texts: Iterable[str | None]) -> list[dict[str, Any]]:
    """Return, for each text, the `text` and `fingerprint` fields of a message that does not keep it."""
    from delicious_assets.sources.fingerprints import fingerprints  # Loading its kernel is slow.

    computed = fingerprints(pl.Series(list(map(replace_surrogates, texts)), dtype=pl.String))
    return [{"text": None, "fingerprint": fingerprint} for fingerprint in computed.to_list()]
