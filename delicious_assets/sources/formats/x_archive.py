"""Read the tweets in the archive that X gives an account. Each file is JSON after a line of JavaScript."""

import re

from delicious_assets.sources.file import File
from delicious_assets.sources.formats import generic
from delicious_assets.sources.records import NotData, Part
from delicious_assets.sources.tables import json_rows
from delicious_assets.sources.tables.layouts import X_ARCHIVE

_ASSIGNMENT = re.compile(r"\s*window\.YTD\.(\w+)\.part\d+\s*=")


def read(file: File) -> list[Part]:
    """Read `tweets.js` as its owner's messages. The archive's other files raise NotData."""
    if not (assignment := _ASSIGNMENT.match(file.head_text)):
        return []
    # The others include direct messages, deleted tweets and tweets to a closed circle.
    if assignment[1] not in ("tweet", "tweets"):
        raise NotData("is a part of an X archive other than its public tweets, which are in tweets.js")
    items = json_rows.parse_json(file.read_text().partition("=")[2])
    tweets = [item.get("tweet", item) if isinstance(item, dict) else item for item in items or ()]
    if not tweets:
        raise NotData("is a part of an X archive that holds no tweets")
    return generic.read(json_rows.from_objects(file, tweets, "JSON"), X_ARCHIVE)
