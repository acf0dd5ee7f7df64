"""This package reads files and sites into posts and follows."""

from delicious_assets.compute.keyed_hashes import pseudonym
from delicious_assets.sources.discovery import discover
from delicious_assets.sources.loading import Community, load
from delicious_assets.sources.named_columns import refuse_unknown_columns
from delicious_assets.sources.parsing import parse
from delicious_assets.sources.records import NotData, Parsed, ReadOptions, Source

__all__ = [
    "Community",
    "NotData",
    "Parsed",
    "ReadOptions",
    "Source",
    "discover",
    "load",
    "parse",
    "pseudonym",
    "refuse_unknown_columns",
]
