"""How sources are read."""

import codecs
import re
from datetime import UTC, datetime
from zoneinfo import available_timezones

from pydantic import Field, field_validator

from delicious_assets.settings import Advanced, Section

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


class PostSettings(Section):
    """The rules for posts."""

    time_zone: str | None = None
    """The zone of months, and of times written without one. Unset: UTC, unless the format has its own."""
    include_private: bool = False
    """Use posts and tags marked private. They then appear in tables and in the report."""
    merge_urls: bool = True
    """Make one bookmark of addresses that differ only in http or https, the host's case, `www.`, a default
    port, a trailing slash or tracking parameters."""
    pseudonymize: bool = False
    """Replace user names by a keyed hash in every table and report."""

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in available_timezones() - {"localtime", "Factory"}:
            raise ValueError(f"{zone!r} is not a time zone; write one such as UTC or Europe/Madrid")
        return zone


class TagSettings(Section):
    """Changes to the vocabulary, applied as posts are read."""

    aliases: dict[str, str] = Field(default={})
    """Tags to rename, as `{ js = "javascript" }`. Each tag is renamed once: aliases do not chain."""
    stop: tuple[str, ...] = ()
    """Tags to drop, by their name before or after renaming. Their posts stay."""


class ColumnSettings(Section):
    """How a table is laid out, where its content cannot settle that.

    A column is given by its name, or in a table with no header by its number from 1. A file that lacks
    the column is read as if the setting were unset, but it is an error if all of them lack it.
    """

    user: str | None = None
    """The column that holds the user."""
    server: Advanced[str | None] = None
    """The column that holds the user's server, where two servers may have a user of one name."""
    bookmark: str | None = None
    """The column that holds the bookmark: a URL or any other id."""
    message: str | None = None
    """The column that holds a message's id. A message with no link is its own bookmark."""
    repost: str | None = None
    """The column that holds the id of the message that a row reposts."""
    tags: str | None = None
    """The column that holds several tags a row."""
    tag: str | None = None
    """The column that holds one tag a row, spaces and commas included."""
    time: str | None = None
    """The column that holds the time."""
    zone: Advanced[str | None] = None
    """The column that holds the zone of each time, as `+0530` or `Europe/Madrid`."""
    title: str | None = None
    """The column that holds the bookmark's title."""
    private: str | None = None
    """The column that marks a post as private."""
    visibility: str | None = None
    """The column that says who may see a post. A row is private unless its cell is empty or public."""
    public_values: tuple[str, ...] = ()
    """Further values of that column that mean everyone, as `world`. One such item in a list is enough."""
    fan: str | None = None
    """In a table of follows, the column of the user who follows."""
    followed: str | None = None
    """In a table of follows, the column of the user who is followed."""
    weight: Advanced[str | None] = None
    """In a table of follows, the column of signs or ratings. A negative one rejects its row."""
    ignore: tuple[str, ...] = ()
    """Columns to pass over, whatever their names or cells suggest."""
    no_value: Advanced[tuple[str, ...]] = (
        "NA",
        "N/A",
        "#N/A",
        "<NA>",
        "NaN",
        "nan",
        "NaT",
        "None",
        "NULL",
        "null",
        "\\N",
    )
    """Cells of text tables and workbooks that count as empty."""
    user_name: str | None = Field(default=None, min_length=1)
    """The user of a file that names none. Unset: the file's name."""
    delimiter: str | None = Field(default=None, pattern=r"^[\t -!#-~]{1,4}$")
    """What stands between cells, or `tab` or `space`. It is tried before the usual delimiters."""
    literal_quotes: Advanced[bool] = False
    """Take quotation marks as ordinary characters in a table whose quoting is not valid."""
    tag_separator: str | None = Field(default=None, min_length=1)
    """What stands between tags in a generic table: any text, or `space`, `comma`, `semicolon` or `pipe`."""
    date_format: str | None = None
    """How times are written, in strptime's codes, as `%d/%m/%Y`. Other spellings are still recognised."""
    encoding: str | None = None
    """The encoding of text that is neither UTF-8 nor UTF-16, as `cp1250`. Unset: detected."""

    @field_validator("delimiter", "tag_separator", mode="before")
    @classmethod
    def _spell_out(cls, value: object) -> object:
        return _SEPARATOR_NAMES.get(value, value) if isinstance(value, str) else value

    @field_validator("date_format")
    @classmethod
    def _is_a_format(cls, codes: str | None) -> str | None:
        if codes is not None and not _keeps_the_year(codes):
            raise ValueError("write it in strptime's codes, with a year, as %d/%m/%Y")
        return codes

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding; write one such as cp1252") from None
        return name and codecs.lookup(name).name


def _keeps_the_year(codes: str) -> bool:
    try:
        return datetime.strptime(datetime(2008, 3, 4, tzinfo=UTC).strftime(codes), codes).year == 2008
    except (ValueError, re.error):
        return False
