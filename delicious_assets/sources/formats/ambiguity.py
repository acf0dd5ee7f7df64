"""Detect columns whose role is ambiguous. The first rows settle the question, or the user is asked to."""

import re
from typing import NoReturn

import polars as pl

from delicious_assets.compute.engine import sql
from delicious_assets.errors import InputError
from delicious_assets.sources.formats.columns import Columns
from delicious_assets.sources.tables import roles
from delicious_assets.sources.tables.headers import NUMBER
from delicious_assets.sources.tables.layouts import GENERIC
from delicious_assets.sources.tables.roles import (
    LINK_LISTS,
    SYNONYMS,
    is_among,
    normalize_name,
)
from delicious_assets.sources.times import TimeParser

_ACCOUNT_ID_NAMES = "userid/screenname/userscreenname/handle/acct/authorid/accountid"
_TAG_NAME = re.compile(r".*(tags|keywords|labels|topics|subjects|categories)|(.*\b)?(hash)?tag(\b.*)?")
_TAG_CELL = re.compile(r"""#\w|\[u?["'{]|c\("|<[\w-]+><|[^\W\d][\w-]*([,;|] ?[a-z][\w-]*)+$|\{.*tags["']""")
_OTHER_LIST = re.compile(
    r"mention|url|link|media|photo|image|user|author|cashtag|symbol|reply|ids?$|place|loc"
)


def refuse_ambiguous_columns(columns: Columns) -> None:
    """Raise InputError if any column may have the wrong role, or may need a role that it was not given."""
    if columns.kind == "posts" and columns.layout is GENERIC:
        _refuse_profile_urls(columns)
        _refuse_unused_tags(columns)
    if not columns.layout.is_verbatim:
        _refuse_competing_columns(columns)
        _refuse_unused_weight_or_server(columns)
        _refuse_ambiguous_offsets(columns)


def raise_ambiguity(columns: Columns, problem: str, advice: str) -> NoReturn:
    """Raise an InputError that states an ambiguity, how to resolve it, and the table's columns."""
    raise InputError(f"{problem}. {advice}. Its columns are {roles.format_names(columns.table.names)}")


def _refuse_profile_urls(columns: Columns) -> None:
    """Raise InputError if the guessed bookmark column seems to hold the URLs of users' profiles.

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
        if normalize_name(other) in SYNONYMS["user"]
    ]
    is_named = any(
        all(end in ("", who.lower()) for end, who in zip(ends, one, strict=True)) for one in handles
    )
    recurs = sum(map(bool, addresses)) > len(pairs) > 1
    has_fans = any(is_among(other, "followers/followerscount") for other in table.names)
    if is_named or ("message" in columns.roles and (recurs or has_fans)):
        advice = f"Name the bookmark with --set columns.bookmark=NAME, or use columns.ignore={name}"
        raise_ambiguity(columns, f"{name} seems to be the address of each user's profile", advice)


def _refuse_unused_weight_or_server(columns: Columns) -> None:
    """Raise InputError if an unused column looks like the sign of a follow, or like the server of a user."""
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
            role = "server" if len(hosts) > 1 and not any(host in others for host in hosts) else None
        if role:
            advice = f"Use it with --set columns.{role}={name}, or pass over it with columns.ignore={name}"
            raise_ambiguity(columns, f"{name} may be each row's {role}", advice)


def _refuse_ambiguous_offsets(columns: Columns) -> None:
    """Raise InputError if UTC offsets have three digits, such as 530, which may be minutes or HMM."""
    if "zone" in columns.roles and "offset" in columns.name("zone").lower():
        name = columns.name("zone")
        if columns.table.fraction(columns.position("zone"), re.compile(r"-?[1-9]\d\d$").match):
            advice = f"Write them as +05:30, or pass over them with --set columns.ignore={name}"
            raise_ambiguity(columns, f"the offsets in {name} may be minutes, or hours and minutes", advice)


def _refuse_unused_tags(columns: Columns) -> None:
    """Raise InputError if an unused column looks like tags while the table has no sure column of tags."""
    table = columns.table
    tag_role = next((role for role in ("tags", "tag") if role in columns.roles), None)
    if tag_role and not (
        columns.is_guessed(tag_role) and is_among(columns.name(tag_role), "category/categories/label")
    ):
        return
    for position in columns.unknown_positions():
        name = table.names[position]
        if roles.may_hold_audience(name):
            continue
        is_named = _TAG_NAME.fullmatch(re.sub(r"([a-z])([A-Z])|_", r"\1 \2", name).lower())
        has_words = (
            table.fraction(position, lambda value: not re.fullmatch(r"(?i)[\d.]+|true|false", value)) > 0
        )
        has_tag_values = (
            not tag_role
            and not _OTHER_LIST.search(normalize_name(name))
            and table.fraction(position, _TAG_CELL.match) >= 0.5
        )
        if (
            has_words
            and (is_named or has_tag_values)
            and normalize_name(name) not in (*SYNONYMS["tags"], *SYNONYMS["text"])
        ):
            advice = f"Use it with --set columns.tags={name}, or pass over it with columns.ignore={name}"
            raise_ambiguity(columns, f"{name} looks like tags, but is not a known name for them", advice)


def _refuse_competing_columns(columns: Columns) -> None:
    """Raise InputError if another column could fill a guessed role equally well, and has different values."""
    table = columns.table
    free = roles.free_columns(table.names, table.settings)
    for role in filter(columns.is_guessed, ("user", "bookmark", "tags", "tag", "time")):
        name, position = columns.name(role), columns.position(role)
        others = roles.competing_columns(role, name, free)
        if role == "user" and not is_among(name, _ACCOUNT_ID_NAMES):
            others += [
                free[key]
                for key in _ACCOUNT_ID_NAMES.split("/")
                if key in free and _has_better_ids(columns, free[key])
            ]
        # Beside a message's links, `url` is the address of the message or of its author.
        if (
            is_among(name, LINK_LISTS)
            and "message" in columns.roles
            and not table.fraction(position, NUMBER.match)
        ):
            others = []
        for other in others:
            if other not in columns.used_positions() and not _samples_agree(
                table.sample[position], table.sample[other], role
            ):
                advice = f"Say which with --set columns.{role}={name} or columns.{role}={table.names[other]}"
                raise_ambiguity(columns, f"{name} and {table.names[other]} could both be the {role}", advice)


def _has_better_ids(columns: Columns, id_position: int) -> bool:
    """Tell whether the user column seems to hold display names, which the column of ids would tell apart."""
    names = columns.table.sample[columns.position("user")]
    pairs = {pair for pair in zip(names, columns.table.sample[id_position], strict=True) if all(pair)}
    return len(pairs) > len(dict(pairs)) or any(" " in name and "{" not in name for name in names)


def _samples_agree(chosen: list[str], other: list[str], role: str) -> bool:
    """Tell whether two columns' samples are equal wherever `other` has a value.

    Times may differ by under 1 s.
    """
    pairs = [(one, two) for one, two in zip(chosen, other, strict=True) if two and one != two]
    if role != "time" or not pairs:
        return not pairs
    one, two = (TimeParser("UTC").micros(name, "VARCHAR") for name in "ab")
    frame = pl.DataFrame(pairs, schema=["a", "b"], orient="row")
    return bool(sql(f"SELECT bool_and(coalesce(abs({one} - {two}) < 1e6, false)) FROM t", t=frame).value())
