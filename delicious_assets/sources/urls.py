"""Normalize URLs to one spelling: https, a lower-case host without `www.`, and no tracking parameters.

Plain addresses are rewritten in SQL while the rows are read. The others are parsed in Python, once each.
"""

import re
import unicodedata
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import polars as pl

from delicious_assets.compute.engine import Query, sql
from delicious_assets.sources.distinct import map_distinct

# No site uses these names to choose a page. Some do use `sid` and `ref`, which link cleaners would remove.
_TRACKER = (
    r"(?i:(?:utm|mtm)_\w+|pk_(?:campaign|kwd)|(?:fb|g|d|ms|tw|tt|y)clid|msclkid|[gw]braid|gad_source|gclsrc"
    r"|mc_[ce]id|igsh(?:id)?|mibextid|mkt_tok|_hs(?:enc|mi)|_g[al]|vero_(?:id|conv)|oly_(?:anon|enc)_id"
    r"|ref_src|srsltid|li_fat_id|__twitter_impression|wt\.mc_id)"
)
_HOST_ALIASES = {
    "m.youtube.com": "youtube.com",
    **dict.fromkeys(["x.com", "mobile.x.com", "mobile.twitter.com", "m.twitter.com"], "twitter.com"),
}
_YOUTUBE_SHORT_HOST = "youtu.be"
# A site's share button adds these parameters. On other sites, the same names may choose the page.
_SHARE_TOKENS = {
    **dict.fromkeys(["youtube.com", "music.youtube.com", _YOUTUBE_SHORT_HOST], "si|feature"),
    "open.spotify.com": "si",
    "twitter.com": "s|t",
}
_DEFAULT_PORTS = {"http": 80, "https": 443}
_ESCAPES_OR_UNSAFE = re.compile(r'(?:%[0-9A-Fa-f]{2}|[^!-~]|["<>])+')
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")

# The patterns below are for SQL. This one lists printable ASCII, without `"#%&./<>?`.
_PLAIN = r"!$\x27-\-0-;=@-~"
_KEPT_ESCAPE = "%(?:2[0-9ABCF]|3[A-F]|40|5[B-E]|60|7[BCD])"
_START = r"https?://[a-z0-9-]+(?:\.[a-z0-9-]+)+"
_TRACKED_END = rf"[?&]{_TRACKER}=[^&#?]*(?:&{_TRACKER}=[^&#?]*)*$"
_NEEDS_PARSING = rf"[?&]{_TRACKER}(?:[=&#]|$)|[?&#]$|[?&][&#]|/[?#]"
_HAS_SITE_RULE = r"^https?://(?:www\.)*(?:{})".format(
    "|".join(
        [rf"{re.escape(host)}(?:[/?#]|$)" for host in [*_HOST_ALIASES, _YOUTUBE_SHORT_HOST]]
        + [rf"{re.escape(host)}.*[?&](?:{names})(?:[=&#]|$)" for host, names in _SHARE_TOKENS.items()]
    )
)


def normalize_url(address: str) -> str:
    """Return the normalized form of a URL, which is its bookmark. Any other text is returned unchanged."""
    from w3lib.url import url_query_cleaner

    try:
        parts = urlsplit(address)
        host, port = parts.hostname, parts.port
    except ValueError:
        return address
    if parts.scheme not in _DEFAULT_PORTS or not host:
        return address
    host = f"[{host}]" if ":" in host else re.sub(r"^(www\.)+(?=[^.]+\.)", "", ascii_host(host))
    if port not in (None, _DEFAULT_PORTS[parts.scheme]):
        host += f":{port}"
    host = _HOST_ALIASES.get(host, host)
    login, at, _ = parts.netloc.rpartition("@")
    path, query, fragment = map(_normalize_escapes, (parts.path, parts.query, parts.fragment))
    path = re.sub(r"(?<!/)/$", "", _remove_dot_segments(path))
    if host == _YOUTUBE_SHORT_HOST and re.fullmatch(r"/[A-Za-z0-9_-]+", path):
        host, path, query = "youtube.com", "/watch", f"v={path[1:]}&{query}"
    unwanted = f"{_TRACKER}|{_SHARE_TOKENS[host]}" if host in _SHARE_TOKENS else _TRACKER
    trackers = re.findall(rf"(?:^|&)({unwanted})(?=[=&]|$)", query)
    whole = f"https://{login}{at}{host}{path}?{query}#{fragment}"
    return url_query_cleaner(whole, trackers, remove=True, unique=False, keep_fragments=True)


def ascii_host(host: str) -> str:
    """Spell a host in punycode, as browsers do (UTS 46), so that a look-alike cannot pass for another."""
    if host.isascii() and "%" not in host:
        return host
    import idna

    # `idna.encode` refuses hosts that browsers open, and Python's own codec takes faß.de for fass.de.
    try:
        labels = idna.uts46_remap(unquote(host, errors="strict"), std3_rules=False).split(".")
    except UnicodeError:
        return host
    encoded = ".".join(one if one.isascii() else f"xn--{one.encode('punycode').decode()}" for one in labels)
    return encoded if re.fullmatch(r"[a-z0-9._-]+", encoded) else host


def _normalize_escapes(component: str) -> str:
    """Write the letters and digits of any script, and `-._~`, as they are, and other escapes in upper case.

    A delimiter and its escape, such as `/` and `%2F`, stay different (RFC 3986, section 6.2.2).
    """

    def normalize(run: re.Match[str]) -> str:
        """Decode a run of escapes, and escape again all but letters, digits and `-._~`."""
        text = unquote(run[0], errors="surrogateescape")
        return "".join(
            char
            if char in "-._~" or unicodedata.category(char)[0] in "LMN"
            else quote(char, safe="", errors="surrogateescape")
            for char in text
        )

    # Decoding after a stray percent sign could make a new escape: `%%34%31` is not `%41`.
    if _STRAY_PERCENT.search(component):
        return component
    try:
        return _ESCAPES_OR_UNSAFE.sub(normalize, component)
    except UnicodeEncodeError:
        return component


def _remove_dot_segments(path: str) -> str:
    """Resolve `.` and `..` (RFC 3986, section 5.2.4). Unlike `posixpath.normpath`, this keeps `//`."""
    if "/." not in path:
        return path
    kept: list[str] = []
    for segment in path.split("/")[1:]:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if path.endswith(("/.", "/..")):
        kept.append("")
    return "/" + "/".join(kept)


def normalize_plain_sql(address: str) -> str:
    """Return SQL that normalizes a plain URL. It is null for one that needs `normalize_remaining`."""
    untracked = f"regexp_replace({address}, '{_TRACKED_END}', '')"
    ending = rf"(?:\?{_plain_character('./&')}*|#{_plain_character('./#')}*)"
    return f"""CASE
        WHEN unicode({address}) NOT IN (72, 104) THEN {address}
        WHEN regexp_matches({address}, '{_HAS_SITE_RULE}') THEN NULL
        WHEN regexp_full_match({address}, '{_START}{_plain_path("&")}') THEN {_rewrite(address)}
        WHEN lower(left({address}, 4)) <> 'http' THEN {address}
        WHEN regexp_full_match({address}, '{_START}{_plain_path()}{ending}')
            THEN list_transform([{untracked}], lambda u:
                CASE WHEN NOT regexp_matches(u, '{_NEEDS_PARSING}')
                THEN {_rewrite("u", "NOT regexp_matches(u, '[?#]')")} END
            )[1]
        END"""


def _plain_character(also: str) -> str:
    """Return a pattern for a character or an escape that normalization leaves as it is."""
    return f"(?:[{_PLAIN}{also}]|{_KEPT_ESCAPE})"


def _plain_path(also: str = "") -> str:
    """Return a pattern for a path of plain characters in which no segment starts with a dot."""
    return f"(?:/(?:{_plain_character(also)}{_plain_character(f'.{also}')}*)?)*"


def normalize_remaining(rows: Query, folder: Path) -> Query:
    """Fill in `other` by normalizing `url` in Python, in the rows where SQL left it null."""
    remaining = sql("SELECT url FROM rows WHERE other IS NULL AND url IS NOT NULL", rows=rows)
    return sql(
        """SELECT rows.* REPLACE (coalesce(other, result) AS other)
           FROM rows LEFT JOIN found ON given = if(other IS NULL, url, NULL)""",
        rows=rows,
        found=map_distinct(remaining, normalize_url, pl.String(), folder),
    )


def _rewrite(url: str, ends_with_path: str = "true") -> str:
    """Return SQL that switches a plain URL to https and drops its `www.` and its trailing slash.

    It is null for a host such as www.com or www.www.org, whose `www.` may have to stay.
    """
    has_slash = f"suffix({url}, '/') AND NOT suffix({url}, '//') AND {ends_with_path}"
    bare = f"CASE WHEN {has_slash} THEN left({url}, -1) ELSE {url} END"
    return f"""CASE
        WHEN prefix({url}, 'https://www.') OR prefix({url}, 'http://www.') THEN
            CASE WHEN NOT regexp_matches({url}, '^https?://www\\.(www\\.|[^./?#]*([/?#]|$))')
                THEN 'https://' || substr({bare}, if(prefix({url}, 'https'), 13, 12)) END
        WHEN prefix({url}, 'https') THEN {bare}
        ELSE 'https' || substr({bare}, 5) END"""
