"""Read HTML bookmark files: Netscape's format, which browsers and most services write, and Pocket's."""

import re

from lxml import etree

from delicious_assets.errors import InputError
from delicious_assets.sources.file import File
from delicious_assets.sources.post import Post, posts_to_part
from delicious_assets.sources.records import Part

_DATED_LINK = r"<a\s[^<>]{0,10000}?\b(?:add_date|time_added)\s*="
_SIGNATURE = re.compile(rf"<!DOCTYPE\s+NETSCAPE-Bookmark|<title>Pocket Export|{_DATED_LINK}", re.IGNORECASE)
# An entry needs a <dt> or a date, because a link inside a note is not a bookmark.
_BEFORE_ENTRY = re.compile(rf"<dt>\s*(?=<a\s)|(?={_DATED_LINK})", re.IGNORECASE)


def read(file: File) -> Part | None:
    """Read a Netscape or Pocket bookmark file as posts, or return None for any other file."""
    if not file.head_text.lstrip().startswith("<") or not _SIGNATURE.search(file.head_text):
        return None
    head, *pieces = _BEFORE_ENTRY.split(file.read_text())
    if pieces and re.search("(?i)<[du]l", head) and not re.search("(?i)</[du]l", pieces[-1]):
        raise InputError("ends before its list of bookmarks does, so is truncated. Export it again")
    links = [_parse_link(piece) for piece in pieces if piece]
    is_spaced = _are_tags_space_separated(head, links, file.options.columns.tag_separator)
    posts = [
        Post(
            user=None,
            bookmark=link.get("href"),
            title=link["text"],
            tags=link.get("tags", "").split(None if is_spaced else ","),
            time=link.get("add_date") or link.get("time_added"),
            private=link.get("private", "").strip().lower() not in ("", "0", "false", "no"),
        )
        for link in links
    ]
    if "pinboard" in head.lower().partition("</title>")[0]:
        posts = [post.with_dotted_tags_private() for post in posts]
    is_pocket = any("time_added" in link for link in links)
    format, time = ("Pocket HTML", "time_added") if is_pocket else ("Netscape HTML", "add_date")
    return posts_to_part(file, format, posts, bookmark="href", tags="tags", time=time, private="private")


def _parse_link(piece: str) -> dict[str, str]:
    """Return the attributes and the `text` of the first link in a piece of HTML.

    Each entry is parsed alone, so that an unclosed element cannot swallow the others.
    """
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, huge_tree=True)
    link = next(etree.fromstring(f"<p>{piece}".encode(), parser).iter("a"), None)
    if link is None:
        return {"text": ""}
    etree.strip_elements(link, "dd", "dl", "dt")
    attributes = {str(name): str(value) for name, value in link.items() if not str(name).startswith("icon")}
    return attributes | {"text": "".join(map(str, link.itertext()))}


def _are_tags_space_separated(head: str, links: list[dict[str, str]], separator: str | None) -> bool:
    """Tell whether spaces separate the tags instead of commas. Raise InputError if that is unclear.

    Old Shaarli files use spaces. Firefox, which writes LAST_MODIFIED, allows spaces inside a tag.
    """
    tags = [link["tags"].strip() for link in links if link.get("tags")]
    if any("," in text for text in tags):
        return False
    if separator in (" ", ","):
        return separator == " "
    if any("last_modified" in link or "time_added" in link for link in links):
        return False
    spaced = sum(" " in text for text in tags)
    if "shaarli" in head.lower() or not spaced or spaced * 2 < len(tags):
        return "shaarli" in head.lower()
    raise InputError(
        f"the tags of {spaced:,} bookmarks hold spaces and none holds a comma, so a space may separate tags "
        "or be part of one. Say which with --set columns.tag_separator=space or comma"
    )
