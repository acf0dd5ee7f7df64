"""Declares the settings that say how sources are read."""

import codecs
import re
from datetime import UTC, datetime
from zoneinfo import available_timezones

from pydantic import Field, field_validator

from delicious_assets.settings import Advanced, Section

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


class PostSettings(Section):
    """These settings say how rows become posts."""

    time_zone: str | None = None
    """The zone of months, and of times written without one. Unset: UTC, unless the format has its own."""
    include_private: bool = False
    """Use posts and tags marked private. They then appear in tables and in the report."""
    merge_urls: bool = True
    """Make one bookmark of addresses that differ only in http or https, the host's case, `www.`, a default
    port, a trailing slash or tracking parameters."""
    pseudonymize: bool = False
    """Replace user names by a keyed hash in every table and report. Messages then keep no text."""
    keep_text: bool = True
    """Keep the text of messages. If false, only a fingerprint is kept, which still shows copied texts."""

    @field_validator("time_zone")
    @classmethod
    def _validate_time_zone(cls, zone: str | None) -> str | None:
        """Reject a name that is not an IANA time zone."""
        if zone is not None and zone not in available_timezones() - {"localtime", "Factory"}:
            raise ValueError(f"{zone!r} is not a time zone; write one such as UTC or Europe/Madrid")
        return zone


class TagSettings(Section):
    """These settings rename and drop tags as posts are read."""

    aliases: dict[str, str] = Field(default={})
    """Rename these tags, as in `{ js = "javascript" }`. Each tag is renamed once: aliases do not chain."""
    stop: tuple[str, ...] = ()
    """Drop these tags, by their name before or after renaming. Their posts stay."""


class ColumnSettings(Section):
    """These settings describe a table's layout, where it cannot be detected from the content.

    A column is given by its name, or in a table with no header by its number from 1. A file that lacks the
    column is read as if the setting were unset, but it is an error if all of them lack it.
    """

    user: str | None = None
    """The column that holds the user."""
    handle: Advanced[str | None] = None
    """The column that holds the name to show for a user who is known by an id."""
    server: Advanced[str | None] = None
    """The column that holds the user's server, where two servers may have a user of one name."""
    bookmark: str | None = None
    """The column that holds the bookmark: a URL or any other id."""
    message: str | None = None
    """The column that holds a message's id. A message with no link is its own bookmark."""
    repost: str | None = None
    """The column that holds the id of the message that a row reposts."""
    reply: str | None = None
    """The column that holds the id of the message that a row replies to."""
    text: str | None = None
    """The column that holds a message's text. It gives the tags, links and mentions that no column has."""
    mentions: Advanced[str | None] = None
    """The column that holds the accounts which a message mentions."""
    site: str | None = None
    """The column that holds the site to which a message links. Unset: each link's registered domain."""
    media: str | None = None
    """The column that holds the ids or hashes of a message's images."""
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
    """These further values of the visibility column mean public, such as `world`. If a cell holds a list, one
    such item is enough.
    """
    fan: str | None = None
    """In a table of follows, the column of the user who follows."""
    followed: str | None = None
    """In a table of follows, the column of the user who is followed."""
    weight: Advanced[str | None] = None
    """In a table of follows, the column of signs or ratings. A negative one rejects its row."""
    ignore: tuple[str, ...] = ()
    """Ignore these columns, whatever their names or cells suggest."""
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
    """These cells of text tables and workbooks count as empty."""
    user_name: str | None = Field(default=None, min_length=1)
    """A file that names no user belongs to this user. Unset: the file's name is used."""
    delimiter: str | None = Field(default=None, pattern=r"^[\t -!#-~]{1,4}$")
    """This text, or `tab` or `space`, separates cells. It is tried before the usual delimiters."""
    literal_quotes: Advanced[bool] = False
    """Take quotation marks as ordinary characters in a table whose quoting is not valid."""
    tag_separator: str | None = Field(default=None, min_length=1)
    """This separates tags in a generic table: any text, or `space`, `comma`, `semicolon` or `pipe`."""
    date_format: str | None = None
    """Times are written in this strptime format, such as `%d/%m/%Y`. Other formats are still recognised."""
    encoding: str | None = None
    """The encoding of text that is neither UTF-8 nor UTF-16, as `cp1250`. Unset: detected."""

    @field_validator("delimiter", "tag_separator", mode="before")
    @classmethod
    def _resolve_separator_name(cls, value: object) -> object:
        """Replace a separator's name, such as `tab`, with its character."""
        return _SEPARATOR_NAMES.get(value, value) if isinstance(value, str) else value

    @field_validator("date_format")
    @classmethod
    def _validate_date_format(cls, codes: str | None) -> str | None:
        """Reject a date format that strptime cannot use, or that has no year."""
        if codes is not None and not _round_trips_year(codes):
            raise ValueError("write it in strptime's codes, with a year, as %d/%m/%Y")
        return codes

    @field_validator("encoding")
    @classmethod
    def _normalize_encoding(cls, name: str | None) -> str | None:
        """Return the encoding's canonical name, and reject an unknown encoding."""
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding; write one such as cp1252") from None
        return name and codecs.lookup(name).name


def _round_trips_year(codes: str) -> bool:
    """Tell whether a date that is written and parsed again with this strptime format keeps its year."""
    try:
        return datetime.strptime(datetime(2008, 3, 4, tzinfo=UTC).strftime(codes), codes).year == 2008
    except (ValueError, re.error):
        return False
