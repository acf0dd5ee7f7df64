"""Split a column's name into words, so that `author.did`, `Author DID` and `authorDid` are one name."""

import re
from collections.abc import Sequence
from functools import lru_cache

# APIs wrap a record in objects of these names, which say nothing about the fields inside.
_WRAPPER = re.compile(
    r"data|legacy|node|edges|result|core|snippet|record|value|commit|attributes|fields|meta|metadata"
    r"|entities|entityset|details|payload|iteminfos|itemstruct|post|tweet|extendedtweet|notetweet(results)?"
    r"|relationships|toplevelcomment|\d+"
)
_FILLERS = frozenset(
    {"meta", "result", "results", "info", "infos", "iso", "sql", "parsed", "formatted", "original"}
)
_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[^\W\dA-Z_]+|[A-Z]|\d+")
_REMARK = re.compile(r"\([^()]*\)\s*$|:(token|float)$|[ _](ms|utc)$", re.IGNORECASE)


@lru_cache(maxsize=4096)
def normalize_name(name: str) -> str:
    """Return a column's name in lower case, without punctuation or a trailing remark such as `(UTC)`."""
    return re.sub(r"[\W_]+", "", _REMARK.sub("", name.casefold()))


def words(name: str) -> list[str]:
    """Return the words of a name in lower case, splitting at punctuation, capitals and numbers."""
    return [word.casefold() for word in _WORD.findall(name)]


@lru_cache(maxsize=4096)
def meaning(name: str) -> str:
    """Join the words of a name that say what the column holds.

    Wrappers, list positions and remarks are left out, so `data.authorMeta/0/id` gives `authorid`.
    """
    name = name.removeprefix("_source.")  # Elasticsearch wraps its records in this.
    # RecBole writes a list as `tag:token_seq`.
    *outer, last = re.split(r"[./]", re.sub(r"s?:token_seq$", "s", _REMARK.sub("", name)))
    steps = [step for step in outer if not _WRAPPER.fullmatch(normalize_name(step))]
    if not (outer and (last.isdigit() or last == "value")):
        steps.append(last)
    found = [word for step in steps for word in words(step)]
    # `original_author` is someone else, whereas `text_original` is the text.
    kept = found[:1] if found[:1] == ["original"] else []
    return "".join(kept + [word for word in found if word not in _FILLERS])


def is_among(name: str, synonyms: str) -> bool:
    """Tell whether a column's name means one of the slash-separated `synonyms`."""
    return meaning(name) in synonyms.split("/")


def position_of(name: str, names: Sequence[str]) -> int | None:
    """Return the position of a column by its exact name, or else ignoring case and punctuation, or None."""
    if name in names:
        return names.index(name)
    keys = [normalize_name(other) for other in names]
    return keys.index(normalize_name(name)) if normalize_name(name) and normalize_name(name) in keys else None


def format_names(names: Sequence[str]) -> str:
    """Join column names with commas for an error message, shortening long names and long lists."""
    return ", ".join(name[:40] for name in names[:40] if name) + ", ..." * (len(names) > 40)
