"""Posts.xml of a Stack Exchange dump, streamed. Only questions have tags, so the rest is passed over."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from lxml import etree

from delicious_assets.sources import markup
from delicious_assets.sources.file import File
from delicious_assets.sources.formats import generic
from delicious_assets.sources.records import Part
from delicious_assets.sources.tables import json_rows


def read(file: File) -> list[Part]:
    if markup.root_name(file.start) != "posts" or not re.search(r"<row\s[^>]*\bPostTypeId=", file.start):
        return []
    others = 0

    def lines() -> Iterator[str]:
        nonlocal others
        for row in markup.stream(file, "row"):
            is_question = row.get("PostTypeId") == "1"
            others += not is_question
            # An empty line keeps the numbers of the rows after it.
            yield _question(row) if is_question else ""

    parts = generic.read(json_rows.from_lines(file, lines(), "XML"))
    skipped = (f"{file.member or 'posts'}: answers and other posts that are not questions ({others:,})",)
    return [replace(part, skipped=skipped * bool(others)) for part in parts]


def _question(row: etree._Element) -> str:
    found = {name: row.get(name) for name in ("Id", "OwnerUserId", "Title")}
    tags = re.findall(r"[^<>|]+", row.get("Tags", ""))
    time = row.get("CreationDate", "")
    return json.dumps(found | {"Tags": tags, "CreationDate": time + "Z" * time[-1:].isdigit()})
