"""Converts the arguments of `delicious crawl` to `[[crawl.sites]]` entries, and edits lists of entries."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from pydantic import ValidationError

from delicious_assets.errors import InputError
from delicious_assets.sources.sites.settings import Crawl

_MASTODON_PAGE = re.compile(r"(?P<server>https?://[^/]+)/(tags/(?P<tag>[^/?#]+)|(?P<account>@[^/?#]+))/?")
_BLUESKY_PAGE = re.compile(r"https://bsky\.app/(hashtag/(?P<tag>[^/?#]+)|profile/(?P<account>[^/?#]+))/?")
_MASTODON_HANDLE = re.compile(r"(?P<target>[#@][^@/]+)@(?P<host>[^@/]+)")


def parse_crawls(
    site: str, words: Sequence[str], address: str | None = None, **options: object
) -> list[Crawl]:
    """Parse command-line targets into crawl entries, one for each server or feed.

    `options` are further keys of those entries.
    """
    if not words:
        return [_build_crawl(site, address, (), options)]
    if site == "feed":
        return merge_crawls(_build_crawl(site, url, (), options) for url in words)
    if site == "bluesky":
        words = [_parse_bluesky_target(word) for word in words]
    address = address and address.rstrip("/")
    server_targets = [
        _parse_mastodon_target(word, address) if site == "mastodon" else (address, word) for word in words
    ]
    return merge_crawls(_build_crawl(site, server, (target,), options) for server, target in server_targets)


def merge_crawls(crawls: Iterable[Crawl]) -> list[Crawl]:
    """Merge the entries of each server into one, with all of their targets and the options last given."""
    by_name: dict[str, Crawl] = {}
    for crawl in crawls:
        known = by_name.get(crawl.name, crawl)
        targets = tuple(dict.fromkeys(known.targets + crawl.targets))
        by_name[crawl.name] = known.model_copy(
            update=crawl.model_dump(exclude_defaults=True) | {"targets": targets}
        )
    return list(by_name.values())


def remove_targets(crawls: Iterable[Crawl], unwanted: Iterable[Crawl]) -> list[Crawl]:
    """Return the crawls without the unwanted targets, dropping a server that has none left.

    Raise InputError if an unwanted target is not being crawled.
    """
    by_name = {crawl.name: crawl for crawl in crawls}
    for crawl in unwanted:
        known = by_name.pop(crawl.name, None)
        if known is None or not set(crawl.targets) <= set(known.targets):
            raise InputError(f"{' '.join([crawl.name, *crawl.targets])}: not among the study's crawls.")
        if targets := tuple(target for target in known.targets if target not in crawl.targets):
            by_name[crawl.name] = known.model_copy(update={"targets": targets})
    return list(by_name.values())


def _parse_mastodon_target(word: str, address: str | None) -> tuple[str, str]:
    """Parse a Mastodon URL, handle or hashtag into the server's address and a `#tag` or `@account`."""
    if page := _MASTODON_PAGE.fullmatch(word):
        address, word = page["server"], unquote(page["account"] or page["tag"])
    elif (handle := _MASTODON_HANDLE.fullmatch(word)) and not address:
        address, word = f"https://{handle['host']}", handle["target"]
    if not address:
        raise InputError(
            "Name the Mastodon server: give https://SERVER/tags/TAG, @USER@SERVER or --address https://SERVER."
        )
    return address, (word if word.startswith(("#", "@")) else f"#{word}").lower()


def _parse_bluesky_target(word: str) -> str:
    """Parse a Bluesky URL or word into a `#tag`, `@handle` or DID. A bare word with a dot is a handle."""
    if page := _BLUESKY_PAGE.fullmatch(word):
        word = unquote(page["account"] or f"#{page['tag']}")
    return (word if word.startswith(("#", "@", "did:")) else f"{'@' if '.' in word else '#'}{word}").lower()


def _build_crawl(
    site: str, address: str | None, targets: tuple[str, ...], options: dict[str, object]
) -> Crawl:
    """Build a validated crawl entry, or raise InputError with the first thing that is wrong."""
    try:
        return Crawl.model_validate({"site": site, "address": address, "targets": targets} | options)
    except ValidationError as invalid:
        raise InputError(
            f"crawl {site}: {invalid.errors()[0]['msg'].removeprefix('Value error, ')}."
        ) from None
