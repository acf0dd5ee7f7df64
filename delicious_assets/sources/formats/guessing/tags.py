"""Choose the columns that hold tags."""

import re

from delicious_assets.sources.formats.guessing import links, texts
from delicious_assets.sources.formats.guessing.choice import Choice
from delicious_assets.sources.tables import contents, roles
from delicious_assets.sources.tags import TAG_KEYS

_TAG_FIELD = re.compile(rf"""["']({"|".join(TAG_KEYS)})["']\s*:""")
_CLASS = re.compile(r"-?[01](\.0)?$")


def choose_tags(choice: Choice) -> None:
    """Choose the column of tags, or the numbered columns that hold one each."""
    if choice.roles.keys() & {"tag", "tags"}:
        return
    names, sample = choice.table.names, choice.table.sample
    ranks = {at: rank for at, rank in choice.candidates("tags").items() if _may_be_tags(choice, at)}
    if choice.has_text:
        ranks = dict(sorted(ranks.items(), key=lambda item: not any(sample[item[0]])))
    if not ranks:
        return
    first = next(iter(ranks))
    numbered = [at for at in ranks if roles.is_numbered(names[at]) and ranks[at][:2] == ranks[first][:2]]
    if numbered and (first in numbered or choice.key(first) == "tag"):
        choice.roles["tag"] = [*dict.fromkeys([first, *numbered])]
        return
    role = "tag" if roles.holds_one_tag(names[first]) else "tags"
    choice.roles[role] = [first]
    if role == "tags" and choice.means(first, roles.HASHTAGS):
        forms = texts.longest_first(choice, [at for at in ranks if choice.key(at) == choice.key(first)])
        choice.roles[role] = [*links.columns_of_original(choice, "tags"), *forms]
    choice.note_rival(role, ranks)


def _may_be_tags(choice: Choice, position: int) -> bool:
    """Tell whether a column's cells are tags, and not flags, classes, counts or other records."""
    table = choice.table
    if choice.mostly(position, contents.FLAG):
        return False
    if choice.mostly(position, contents.RECORDS):
        return table.fraction(position, _TAG_FIELD.search) > 0
    if choice.mostly(position, contents.RECORD) and any(
        name.startswith(f"{table.names[position]}.") and roles.suggested_roles(name).get("tags")
        for name in table.names
    ):
        return False
    is_weak = choice.means(position, roles.WEAK_TAGS)
    if is_weak and table.fraction(position, _CLASS.match) == 1:
        return False
    if not choice.has_text or choice.key(position).endswith("id"):
        return not choice.candidates("tags")[position].subject or not is_weak
    if table.fraction(position, re.compile(r"\d\d?(\.0)?$").match) == 1:
        return False
    has_hashtags = any(map(contents.HASHTAG.search, choice.cells("text")))
    # Beside a text, a label is a class that a researcher gave it, and a keyword is the search that found it.
    if is_weak:
        return not (has_hashtags or choice.means(position, "label|keyword")) and any(table.sample[position])
    return any(table.sample[position]) or not has_hashtags
