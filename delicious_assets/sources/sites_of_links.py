"""Find the site of a web address, which is its registered domain by the Public Suffix List.

So `news.bbc.co.uk` is on `bbc.co.uk`, while `ann.github.io` is a site of its own. The list comes with the
`publicsuffixlist` package, and is never downloaded.
"""

import re
from functools import cache
from typing import Any

import polars as pl

from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.sources.urls import ascii_host

_HOST = r"^(?i:https?)://(?:[^/?#]*@)?(\[[^\]/]*\]|[^/?#:]*)"
_IP_ADDRESS = re.compile(r"[\d.]+|\[.*\]")


def site_of_host(host: str) -> str:
    """Return a host's registered domain in lower case. An IP address or a bare suffix is its own site."""
    host = ascii_host(host.lower()).rstrip(".")
    if _IP_ADDRESS.fullmatch(host):
        return host
    # Some public suffixes, such as gov.uk, also serve pages, with and without `www.`.
    bare = host.removeprefix("www.") if host.count(".") > 1 else host
    return _suffix_list().privatesuffix(bare) or bare


def host_sql(address: str) -> str:
    """Return SQL for the host of a web address, as it is written. It is null for any other text."""
    return f"""CASE WHEN unicode({address}) IN (72, 104)
        THEN nullif(regexp_extract({address}, '{_HOST}', 1), '') END"""


def with_site(rows: Rows, address: str) -> Query:
    """Add the column `site`, from the SQL expression `address`. It is null if that is not a web address.

    The rows are read once now, for their distinct hosts.
    """
    host = host_sql(address)
    hosts = sql(
        f"SELECT DISTINCT {host} AS site_host FROM given WHERE site_host IS NOT NULL", given=rows
    ).pl()
    sites = pl.Series("site", [site_of_host(one) or None for one in hosts["site_host"]], pl.String)
    return sql(
        f"SELECT given.*, sites.site FROM given LEFT JOIN sites ON site_host = {host}",
        given=rows,
        sites=hosts.with_columns(sites),
    )


@cache
def _suffix_list() -> Any:
    """Load the Public Suffix List."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
