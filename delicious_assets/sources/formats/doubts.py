"""Where the names of a table's columns leave a doubt, its first rows settle it, or the user is asked."""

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
    plain,
)
from delicious_assets.sources.times import TimeParser

_ACCOUNTS = "userid/screenname/userscreenname/handle/acct/authorid/accountid"
_TAG_NAME = re.compile(r".*(tags|keywords|labels|topics|subjects|categories)|(.*\b)?(hash)?tag(\b.*)?")
_TAG_CELL = re.compile(r"""#\w|\[u?["'{]|c\("|<[\w-]+><|[^\W\d][\w-]*([,;|] ?[a-z][\w-]*)+$|\{.*tags["']""")
_OTHER_LIST = re.compile(
    r"mention|url|link|media|photo|image|user|author|cashtag|symbol|reply|ids?$|place|loc"
)


def refuse(columns: Columns) -> None:
    """Raise if any column may have the wrong role, or wrongly none."""
    if columns.kind == "posts" and columns.layout is GENERIC:
        _refuse_profiles(columns)
        _refuse_unused_tags(columns)
    if not columns.layout.is_verbatim:
        _refuse_rivals(columns)
        _refuse_unused(columns)
        _refuse_bare_offsets(columns)


def ask(columns: Columns, doubt: str, way_out: str) -> NoReturn:
    raise InputError(f"{doubt}. {way_out}. Its columns are {roles.listed(columns.table.names)}")


def _refuse_profiles(columns: Columns) -> None:
    """Each user has one address, which ends in their name, recurs, or stands beside their fans."""
    if not (columns.is_guessed("bookmark") and "user" in columns.roles):
        return
    table, name = columns.table, columns.name("bookmark")
    addresses = table.sample[columns.at("bookmark")]
    pairs = {
        pair for pair in zip(table.sample[columns.at("user")], addresses, strict=True) if "//" in pair[1]
    }
    is_one_each = 0 < len(pairs) == len(dict(pairs)) == len({address for _, address in pairs})
    if not (is_one_each and is_among(name, "url/link/uri/website")) or any(a[-1].isdigit() for _, a in pairs):
        return
    ends = [re.split(r"[/@~]", address.rstrip("/"))[-1].lower() for address in addresses]
    handles = [table.sample[at] for at, other in enumerate(table.names) if plain(other) in SYNONYMS["user"]]
    is_named = any(
        all(end in ("", who.lower()) for end, who in zip(ends, one, strict=True)) for one in handles
    )
    recurs = sum(map(bool, addresses)) > len(pairs) > 1
    has_fans = any(is_among(other, "followers/followerscount") for other in table.names)
    if is_named or ("message" in columns.roles and (recurs or has_fans)):
        way_out = f"Name the bookmark with --set columns.bookmark=NAME, or use columns.ignore={name}"
        ask(columns, f"{name} seems to be the address of each user's profile", way_out)


def _refuse_unused(columns: Columns) -> None:
    """Columns under unknown names that would change who a user is, or what an edge means."""
    table = columns.table
    for at in columns.unknown():
        name, role = table.names[at], None
        if columns.kind == "follows" and "weight" not in columns.roles:
            is_signed = table.share(at, re.compile(r"-\d+$").match) and table.share(at, NUMBER.match) == 1
            role = "weight" if is_signed else None
        elif is_among(name, "domain/host") and "server" not in columns.roles and columns.is_guessed("user"):
            hosts = {cell.lower().removeprefix("www.") for cell in table.sample[at] if "." in cell}
            others = " ".join(
                cell.lower() for n, cells in enumerate(table.sample) if n != at for cell in cells
            )
            role = "server" if len(hosts) > 1 and not any(host in others for host in hosts) else None
        if role:
            way_out = f"Use it with --set columns.{role}={name}, or pass over it with columns.ignore={name}"
            ask(columns, f"{name} may be each row's {role}", way_out)


def _refuse_bare_offsets(columns: Columns) -> None:
    if "zone" in columns.roles and "offset" in columns.name("zone").lower():
        name = columns.name("zone")
        if columns.table.share(columns.at("zone"), re.compile(r"-?[1-9]\d\d$").match):
            way_out = f"Write them as +05:30, or pass over them with --set columns.ignore={name}"
            ask(columns, f"the offsets in {name} may be minutes, or hours and minutes", way_out)


def _refuse_unused_tags(columns: Columns) -> None:
    table = columns.table
    found = next((role for role in ("tags", "tag") if role in columns.roles), None)
    if found and not (
        columns.is_guessed(found) and is_among(columns.name(found), "category/categories/label")
    ):
        return
    for at in columns.unknown():
        name = table.names[at]
        if roles.may_hold_audience(name):
            continue
        is_named = _TAG_NAME.fullmatch(re.sub(r"([a-z])([A-Z])|_", r"\1 \2", name).lower())
        has_words = table.share(at, lambda value: not re.fullmatch(r"(?i)[\d.]+|true|false", value)) > 0
        is_alike = (
            not found and not _OTHER_LIST.search(plain(name)) and table.share(at, _TAG_CELL.match) >= 0.5
        )
        if has_words and (is_named or is_alike) and plain(name) not in (*SYNONYMS["tags"], *SYNONYMS["text"]):
            way_out = f"Use it with --set columns.tags={name}, or pass over it with columns.ignore={name}"
            ask(columns, f"{name} looks like tags, but is not a known name for them", way_out)


def _refuse_rivals(columns: Columns) -> None:
    table = columns.table
    free = roles.free_columns(table.names, table.settings)
    for role in filter(columns.is_guessed, ("user", "bookmark", "tags", "tag", "time")):
        name, at = columns.name(role), columns.at(role)
        others = roles.rivals(role, name, free)
        if role == "user" and not is_among(name, _ACCOUNTS):
            others += [
                free[key] for key in _ACCOUNTS.split("/") if key in free and _is_finer(columns, free[key])
            ]
        # Beside a message's links, `url` is the address of the message or of its author.
        if is_among(name, LINK_LISTS) and "message" in columns.roles and not table.share(at, NUMBER.match):
            others = []
        for other in others:
            if other not in columns.positions() and not _agree(table.sample[at], table.sample[other], role):
                way_out = f"Say which with --set columns.{role}={name} or columns.{role}={table.names[other]}"
                ask(columns, f"{name} and {table.names[other]} could both be the {role}", way_out)


def _is_finer(columns: Columns, ids: int) -> bool:
    """Whether the users are display names, which a column of ids would tell apart."""
    names = columns.table.sample[columns.at("user")]
    pairs = {pair for pair in zip(names, columns.table.sample[ids], strict=True) if all(pair)}
    return len(pairs) > len(dict(pairs)) or any(" " in name and "{" not in name for name in names)


def _agree(chosen: list[str], other: list[str], role: str) -> bool:
    pairs = [(one, two) for one, two in zip(chosen, other, strict=True) if two and one != two]
    if role != "time" or not pairs:
        return not pairs
    one, two = (TimeParser("UTC").micros(name, "VARCHAR") for name in "ab")
    frame = pl.DataFrame(pairs, schema=["a", "b"], orient="row")
    return bool(sql(f"SELECT bool_and(coalesce(abs({one} - {two}) < 1e6, false)) FROM t", t=frame).value())
