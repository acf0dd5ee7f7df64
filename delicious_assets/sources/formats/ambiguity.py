"""Detect columns whose role is ambiguous. The first rows settle the question, or the user is asked to."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from delicious_assets.sources.formats.columns import AUTHOR_NAMES, Columns
from delicious_assets.sources.tables import contents, roles
from delicious_assets.sources.tables.contents import NUMBER
from delicious_assets.sources.tables.layouts import GENERIC
from delicious_assets.sources.tables.names import is_among, normalize_name, words

OPEN = "COLUMN"
"""This stands in a command for a column that only the user can choose."""
_TAG_NAME = re.compile(r".*(tags|keywords|labels|topics|subjects|categories)|(.*\b)?(hash)?tag(\b.*)?")
_TAG_CELL = re.compile(r"""#\w|\[u?["'{]|c\("|<[\w-]+><|[^\W\d][\w-]*([,;|] ?[a-z][\w-]*)+$|\{.*tags["']""")
_OTHER_LIST = re.compile(
    r"mention|url|link|media|photo|image|user|author|cashtag|symbol|reply|ids?$|place|loc"
)
_PROSE = re.compile(r"[^#\[{]\S* ")
_NO_MESSAGE = re.compile("desc|note|comment|excerpt|summary|extended|content|bio|user|author")
# A colour such as #ff4500 is no hashtag.
_HASHTAG_CELL = re.compile(r"\W*#(?![0-9a-fA-F]{6}\b)[^\W\d]")


class Doubt(NamedTuple):
    """This is a question about a table that only the user can answer."""

    problem: str
    advice: str
    settings: Mapping[str, str]
    """These settings of `columns` answer it. A value is OPEN unless it is safe whatever the answer."""


def find_doubts(columns: Columns) -> Iterator[Doubt]:
    """Yield a doubt for each column that may have the wrong role, or may need one that it was not given."""
    yield from _duplicate_names(columns)
    if columns.kind == "posts":
        yield from _article_authors(columns)
        if columns.layout is GENERIC:
            yield from _profile_urls(columns)
            yield from _unused_tags(columns)
            yield from _unused_text(columns)
    if not columns.layout.is_verbatim:
        yield from _competing_columns(columns)
        yield from _unused_weight_or_server(columns)
        yield from _ambiguous_offsets(columns)
    if columns.kind == "follows" and columns.needs_owner and "@" not in columns.table.file.owner:
        problem = "lists whom one account follows, but not that account's own address"
        advice = "Give it as name@server in columns.user_name, or call the file's folder by it"
        yield Doubt(problem, advice, {"user_name": "NAME@SERVER"})


def has_full_names_of_authors(columns: Columns) -> bool:
    """Tell whether the guessed user is an `author` whose cells are mostly people's full names."""
    return (
        columns.is_guessed("user")
        and is_among(columns.name("user"), AUTHOR_NAMES)
        and columns.table.fraction(columns.position("user"), lambda cell: " " in cell and "{" not in cell)
        >= 0.5
    )


def _duplicate_names(columns: Columns) -> Iterator[Doubt]:
    """Yield a doubt if a column that has a role shares its name with another whose cells may differ."""
    table = columns.table
    names = [name.strip().casefold() for name in table.names]
    for role in columns.roles:
        position = columns.position(role)
        is_named = table.names.count(getattr(table.settings, role, None)) == 1
        twins = [table.sample[at] for at, name in enumerate(names) if name == names[position]]
        are_copies = any(twins[0]) and all(twin == twins[0] for twin in twins)
        if len(twins) > 1 and not (is_named or are_copies):
            yield Doubt(f"has two columns called {columns.name(role)}", "Rename or remove one", {})


def _article_authors(columns: Columns) -> Iterator[Doubt]:
    """Yield a doubt if `author` has full names beside a saved page, and so may name the page's writer."""
    has_page = "bookmark" in columns.roles and not columns.templates.get("bookmark")
    if (
        has_page
        and has_full_names_of_authors(columns)
        and not roles.means(columns.name("bookmark"), roles.LINK_LISTS)
    ):
        name = columns.name("user")
        advice = f"Say which with --set columns.user={name}, or columns.user_name=NAME"
        yield Doubt(f"{name} may be who saved each bookmark, or who wrote the page", advice, {"user": OPEN})


def _profile_urls(columns: Columns) -> Iterator[Doubt]:
    """Yield a doubt if the guessed bookmark column seems to hold the URLs of users' profiles.

    The sign is that each user has one address, which ends in their name, recurs, or is beside a follower
    count.
    """
    if not (columns.is_guessed("bookmark") and "user" in columns.roles):
        return
    table, name = columns.table, columns.name("bookmark")
    addresses = table.sample[columns.position("bookmark")]
    pairs = {
        pair
        for pair in zip(table.sample[columns.position("user")], addresses, strict=True)
        if "//" in pair[1]
    }
    is_one_each = 0 < len(pairs) == len(dict(pairs)) == len({address for _, address in pairs})
    if not (is_one_each and is_among(name, "url/link/uri/website")) or any(a[-1].isdigit() for _, a in pairs):
        return
    ends = [re.split(r"[/@~]", address.rstrip("/"))[-1].lower() for address in addresses]
    handles = [
        table.sample[position]
        for position, other in enumerate(table.names)
        if "user" in roles.suggested_roles(other)
    ]
    is_named = any(
        all(end in ("", who.lower()) for end, who in zip(ends, one, strict=True)) for one in handles
    )
    recurs = sum(map(bool, addresses)) > len(pairs) > 1
    has_fans = any(is_among(other, "followers/followerscount") for other in table.names)
    if is_named or ("message" in columns.roles and (recurs or has_fans)):
        advice = f"Name the bookmark with --set columns.bookmark=NAME, or use columns.ignore={name}"
        yield Doubt(f"{name} seems to be the address of each user's profile", advice, {"bookmark": OPEN})


def _unused_weight_or_server(columns: Columns) -> Iterator[Doubt]:
    """Yield a doubt if an unused column looks like the sign of a follow, or like the server of a user."""
    table = columns.table
    for position in columns.unknown_positions():
        name, role = table.names[position], None
        if columns.kind == "follows" and "weight" not in columns.roles:
            is_signed = (
                table.fraction(position, re.compile(r"-\d+$").match)
                and table.fraction(position, NUMBER.match) == 1
            )
            role = "weight" if is_signed else None
        elif is_among(name, "domain/host") and "server" not in columns.roles and columns.is_guessed("user"):
            hosts = {cell.lower().removeprefix("www.") for cell in table.sample[position] if "." in cell}
            others = " ".join(
                cell.lower() for n, cells in enumerate(table.sample) if n != position for cell in cells
            )
            hosts = {host for host in hosts if not host.startswith("self.")}  # Reddit's posts with no link.
            role = "server" if len(hosts) > 1 and not any(host in others for host in hosts) else None
        if role:
            advice = f"Use it with --set columns.{role}={name}, or pass over it with columns.ignore={name}"
            yield Doubt(f"{name} may be each row's {role}", advice, {role: OPEN})


def _ambiguous_offsets(columns: Columns) -> Iterator[Doubt]:
    """Yield a doubt if UTC offsets have three digits, such as 530, which may be minutes or HMM."""
    if "zone" in columns.roles and "offset" in columns.name("zone").lower():
        name = columns.name("zone")
        if columns.table.fraction(columns.position("zone"), re.compile(r"-?[1-9]\d\d$").match):
            advice = f"Write them as +05:30, or pass over them with --set columns.ignore={name}"
            yield Doubt(f"the offsets in {name} may be minutes, or hours and minutes", advice, {})


def _unused_tags(columns: Columns) -> Iterator[Doubt]:
    """Yield a doubt if an unused column looks like tags while the table has no sure source of tags."""
    table = columns.table
    tag_role = next((role for role in ("tags", "tag") if role in columns.roles), None)
    if tag_role and not (
        columns.is_guessed(tag_role) and is_among(columns.name(tag_role), "category/categories/label")
    ):
        return
    has_text = "text" in columns.roles
    if has_text and any(map(contents.HASHTAG.search, table.sample[columns.position("text")])):
        return
    for position in columns.outermost(columns.unknown_positions()):
        name = table.names[position]
        is_judged = roles.suggested_roles(name).keys() & {"tags", "text"}
        if is_judged or roles.may_hold_audience(name) or name.startswith("_"):
            continue
        is_other = bool(_OTHER_LIST.search(normalize_name(name)))
        is_named = bool(_TAG_NAME.fullmatch(" ".join(words(name))))
        has_words = (
            table.fraction(position, lambda value: not re.fullmatch(r"(?i)[\d.]+|true|false", value)) > 0
        )
        has_tag_values = not (tag_role or is_other) and table.fraction(position, _TAG_CELL.match) >= 0.5
        # A message has many lists, of languages, awards and the like.
        if has_text:
            is_named = is_named and normalize_name(name).endswith("tags") and not is_other
            has_tag_values = not tag_role and table.fraction(position, _HASHTAG_CELL.match) >= 0.5
        if has_words and (is_named or has_tag_values):
            advice = f"Use it with --set columns.tags={name}, or pass over it with columns.ignore={name}"
            yield Doubt(f"{name} looks like tags, but is not a known name for them", advice, {"tags": OPEN})


def _unused_text(columns: Columns) -> Iterator[Doubt]:
    """Yield a doubt if a table has no tags and no text, but an unused column has sentences with hashtags."""
    table = columns.table
    if columns.roles.keys() & {"text", "tag", "tags"}:
        return
    for position in columns.outermost(columns.unknown_positions()):
        name = table.names[position]
        is_prose = table.fraction(position, _PROSE.match) > 0.5 and not _NO_MESSAGE.search(
            normalize_name(name)
        )
        if is_prose and table.fraction(position, contents.HASHTAG.search) >= 0.2:
            advice = f"Use it with --set columns.text={name}, or pass over it with columns.ignore={name}"
            yield Doubt(f"{name} looks like the text of messages", advice, {"text": name})


def _competing_columns(columns: Columns) -> Iterator[Doubt]:
    """Yield a doubt for each guessed role that another column, with other values, could fill as well."""
    for role, position in columns.rivals.items():
        if columns.is_guessed(role):
            name, other = columns.name(role), columns.table.names[position]
            advice = f"Say which with --set columns.{role}={name} or columns.{role}={other}"
            yield Doubt(f"{name} and {other} could both be the {role}", advice, {role: OPEN})
