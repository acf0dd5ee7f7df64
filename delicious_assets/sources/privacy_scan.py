"""Look for a field about privacy in a file that cannot be read as posts."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from delicious_assets.errors import InputError
from delicious_assets.sources import decoding, limits
from delicious_assets.sources.file import File
from delicious_assets.sources.tables import find_tables, json_rows
from delicious_assets.sources.tables.names import normalize_name
from delicious_assets.sources.tables.roles import (
    PRIVACY_ROLES,
    may_hold_audience,
    named_columns,
    suggested_roles,
)

# This matches a JSON key, an XML or HTML attribute, or the owner's key in the address of a private feed.
_FIELD = re.compile(r""""([\w. -]{1,60})"\s*:|\s([\w-]{1,60})\s*=\s*["'\d]|/(secret):|\?(private)=""")
_BLOCK, _OVERLAP, _HEADER_LINES = 1024 * 1024, 100, 50
_EMPTY_GZIP_BYTES = 20


def has_privacy_field(file: File) -> bool:
    """Tell whether any column, key or attribute is about privacy, whatever its values."""
    named = named_columns(file.options.columns)
    known = {"secret"} | {
        normalize_name(name.rpartition(".")[2]) for role, name in named.items() if role in PRIVACY_ROLES
    }
    if any(name.isdigit() for name in known):  # A table with no header has nothing to recognise it by.
        return True
    return any(
        normalize_name(name) in known
        or may_hold_audience(name)
        or any(role in PRIVACY_ROLES and not rank.needs_text for role, rank in suggested_roles(name).items())
        for name in _field_names(file)
    )


def damaged_archive_may_be_private(packed: File) -> bool:
    """Tell whether an archive that cannot be unpacked may have a field about privacy.

    A truncated gzip file is judged by the part that can be recovered. Other archives may hold anything.
    """
    if packed.path.stat().st_size <= _EMPTY_GZIP_BYTES:
        return False
    recovered = replace(packed, path=packed.new_scratch_path(), name=packed.name.removesuffix(".gz"))
    try:
        with gzip.open(packed.path) as stream, recovered.path.open("wb") as out:
            while out.tell() < limits.DOCUMENT_BYTES and (block := stream.read1(_BLOCK)):
                out.write(block)
    except EOFError:
        return not recovered.head_text or has_privacy_field(recovered)
    except (gzip.BadGzipFile, zlib.error):
        pass
    return True


def _field_names(file: File) -> Iterator[str]:
    """Yield the names of a file's columns, keys or attributes, as far as they can be found."""
    if file.head.startswith((b"PAR1", b"PK\3\4")):
        yield from (name for table in find_tables(file) for name in table.names)
    elif json_rows.is_json(file) or file.head_text.lstrip().startswith("<"):
        yield from _names_in_document(file)
    else:
        header: list[str] = []
        with suppress(InputError, UnicodeError):
            header = [name for table in find_tables(file) for name in table.names]
        # With no known header, any of the first lines may be one.
        yield from header or re.split(r"[\s,;|:]+", "\n".join(file.head_text.splitlines()[:_HEADER_LINES]))


def _names_in_document(file: File) -> Iterator[str]:
    """Yield the keys and attribute names in JSON, XML or HTML, by a regex scan that tolerates damage."""
    encoding, block = decoding.WESTERN, ""
    with suppress(InputError):
        encoding = file.encoding
    with file.path.open(encoding=encoding, errors="replace") as text:
        while more := text.read(_BLOCK):
            block = block[-_OVERLAP:] + more
            yield from {"".join(groups) for groups in _FIELD.findall(block)}
