"""Detect the encoding of text and decode it.

A wrong code page gives wrong tags and no error, so an uncertain guess is refused.
"""

import io
import re
from encodings import search_function
from typing import BinaryIO

from delicious_assets.errors import InputError
from delicious_assets.sources import limits

WESTERN = "cp1252"

_UTF16 = ["utf-16", "utf-16-le", "utf-16-be"]
_WINDOWS = ["cp874", "cp932", "gb18030", "cp949", "big5hkscs", *(f"cp{page}" for page in range(1250, 1258))]
_DECLARED = rb"""(?i)<(?:\?xml|meta)[^>]*(?:encoding|charset)\W+((?:iso|win|cp|koi|euc|gb|big|shift)[\w-]*)"""


def detect_encoding(stream: BinaryIO, stated: str | None) -> str:
    """Return the name of a stream's encoding, judged from the first block that is not plain ASCII.

    UTF-8 and UTF-16 take priority over `stated`, which may be a setting meant for the study's other files.
    """
    blocks = iter(lambda: stream.read(limits.MB) + stream.readline(limits.MB), b"")
    sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    as_utf8, has_nul = sample.decode(errors="replace"), b"\0" in sample
    # A stray byte must not garble the rest of a file.
    # Text that an earlier program damaged holds the replacement character itself, as valid UTF-8.
    stray_bytes = as_utf8.count("\ufffd") - sample.count("\ufffd".encode())
    if not sample or len(sample) - len(as_utf8) > 4 * stray_bytes:
        return "utf-8"
    if stated and not has_nul:
        return stated
    import chardet

    # Among addresses and English words, a few accents would count for nothing.
    words = b" ".join(sorted({word for word in re.findall(rb"[@-\xff]+", sample) if not word.isascii()}))
    text, choices = (sample, _UTF16) if has_nul else (words, _WINDOWS)
    guess = chardet.detect(text, include_encodings=choices, compat_names=False, no_match_encoding=None)
    name = guess["encoding"] or ("utf-8" if has_nul else WESTERN)
    if not has_nul and words.decode(name, errors="replace") == words.decode(WESTERN, errors="replace"):
        return WESTERN
    if not has_nul and guess["confidence"] < 0.1:  # A few Western words can score this as another code page.
        raise InputError(
            f"is not UTF-8, and may be {WESTERN} (Western European) or {name}. "
            "Save it as UTF-8, or name its encoding with --set columns.encoding=NAME"
        )
    return name


def declared_encoding(head: bytes) -> str | None:
    """Return the legacy code page that the start of an HTML or XML document declares, if any."""
    found = re.search(_DECLARED, head[:1024]) if head.lstrip().startswith(b"<") else None
    codec = found and search_function(found[1].decode().lower())
    return codec.name if codec else None


def decode_document(data: bytes, encoding: str | None = None) -> str:
    """Decode a whole HTML, XML or JSON document, dropping any byte order mark and leading white space."""
    limits.check_document_size(len(data))
    encoding = encoding or detect_encoding(io.BytesIO(data), declared_encoding(data))
    return data.decode(encoding, errors="replace").lstrip("\ufeff \t\r\n")
