"""XML, parsed with no entities and no outside references; and the entries of HTML and XML as a part."""

import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import polars as pl
from lxml import etree

from delicious_assets.engine import sql
from delicious_assets.errors import InputError
from delicious_assets.sources import limits
from delicious_assets.sources.file import File
from delicious_assets.sources.records import Part

Element: TypeAlias = etree._Element

_ROOT = re.compile(
    r"(?>\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>)*+<(?:[\w.-]+:)?(\w+)", re.DOTALL
)
_ENTRY: dict[str, Any] = {
    **dict.fromkeys(["user", "bookmark", "title", "time"], pl.String),
    **dict.fromkeys(["tags", "private_tags"], pl.List(pl.String)),
    "private": pl.Boolean,
}


def root_name(text: str) -> str | None:
    """The name of the root element, from the start of a document."""
    found = _ROOT.match(text)
    return found[1] if found else None


def parse_xml(text: str) -> Element:
    prolog = _ROOT.match(text)
    if "<!ENTITY" in (prolog[0] if prolog else text):
        raise InputError("declares XML entities, which are never expanded. Remove its DOCTYPE")
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True, load_dtd=False)
    try:
        # Exports hold control characters that XML forbids.
        return etree.fromstring(re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", text).encode(), parser)
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in str(error):
            raise InputError(limits.TOO_DEEP) from None
        cause = str(error.msg).replace("\n", " ")[:200]
        raise InputError(f"is not valid XML, so may be truncated ({cause}). Export it again") from None


def entry(
    user: str | None,
    bookmark: str | None,
    title: str | None,
    time: str | None,
    tags: Sequence[str],
    *,
    private: bool = False,
    is_pinboard: bool = False,
) -> dict[str, Any]:
    """One post. On Pinboard, a tag that starts with a dot is private."""
    hidden = [tag for tag in tags if is_pinboard and tag.lstrip().startswith(".")]
    shown = [tag for tag in tags if not (is_pinboard and tag.lstrip().startswith("."))]
    post = {"user": user, "bookmark": bookmark, "title": title, "time": time}
    return post | {"tags": shown, "private": private, "private_tags": hidden}


def part_of(file: File, format: str, entries: list[dict[str, Any]]) -> Part:
    """Entries with no user are those of the file's owner."""
    frame = pl.DataFrame(entries, schema=_ENTRY).rename({"private": "is_private"})
    user = pl.col("user").replace("", None)
    is_owned = frame.select(user.is_null().any()).item() and not file.options.columns.user_name
    rows = sql("FROM entries", entries=frame.with_columns(user.fill_null(pl.lit(file.owner))))
    return Part(format, "posts", rows, len(entries), is_named_after_file=is_owned)
