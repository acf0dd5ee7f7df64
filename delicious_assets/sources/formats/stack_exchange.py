"""Stream the Posts.xml of a Stack Exchange dump. Only questions have tags, so other posts are skipped."""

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
    """Read the questions in Posts.xml as posts. Return no parts for any other file."""
    if markup.root_name(file.head_text) != "posts" or not re.search(
        r"<row\s[^>]*\bPostTypeId=", file.head_text
    ):
        return []
    skipped_count = 0

    def lines() -> Iterator[str]:
        """Yield a line of JSON for each question, and count the other rows."""
        nonlocal skipped_count
        for row in markup.stream_elements(file, "row"):
            is_question = row.get("PostTypeId") == "1"
            skipped_count += not is_question
            # An empty line keeps the numbers of the rows after it.
            yield _question_to_json(row) if is_question else ""

    parts = generic.read(json_rows.from_lines(file, lines(), "XML"))
    skipped = (
        f"{file.member or 'posts'}: answers and other posts that are not questions ({skipped_count:,})",
    )
    return [replace(part, skipped=skipped * bool(skipped_count)) for part in parts]


def _question_to_json(row: etree._Element) -> str:
    """Return a question's id, owner, title, tags and UTC time as a line of JSON."""
    found = {name: row.get(name) for name in ("Id", "OwnerUserId", "Title")}
    tags = re.findall(r"[^<>|]+", row.get("Tags", ""))
    time = row.get("CreationDate", "")
    return json.dumps(found | {"Tags": tags, "CreationDate": time + "Z" * time[-1:].isdigit()})
