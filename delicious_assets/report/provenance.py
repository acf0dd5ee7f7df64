"""Says how some tables were made: their method, the settings that their steps read, and the sources."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import polars as pl

from delicious_assets import discovery
from delicious_assets.compute.engine import sql
from delicious_assets.settings.model import Settings
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.manifest import Manifest
from delicious_assets.views.notes import strip_setting_keys
from delicious_assets.views.snapshot import Snapshot

# These sections hold paths, addresses or names. They either affect no result or have a table of their own.
_UNLISTED_SECTIONS = {"seed", "scope", "sources", "crawl", "resources", "schedule"}
_MAY_NAME_USERS = {"columns", "tags"}
_PRIVATE_KEYS: Any = {"scenarios": {"__all__": {"edge_list"}}, "key_fingerprint": True, "explorer_url": True}
_PACKAGES = (
    *("delicious-assets", "dagster", "vl-convert-python", "duckdb", "polars", "numpy", "scipy", "numba"),
    *("scikit-learn", "tslearn", "igraph"),
)


@dataclass(frozen=True)
class Provenance:
    """What a reader needs in order to judge some tables, or to build them again."""

    methods: list[str]
    """A paragraph for each analysis that describes its method."""
    notes: list[str]
    """What the steps said of their results, such as a limit that a search reached."""
    settings: dict[str, str]
    """The values as JSON text, by dotted key."""
    references: list[str]
    sources: pl.DataFrame
    """The columns are source, rows_read, rows_used and sha256."""


def provenance(snapshot: Snapshot, tables: Collection[str]) -> Provenance:
    """Describe how some tables were made, from their manifests, since `study.toml` may have changed since."""
    built = {name: snapshot.manifests[name] for name in sorted(tables) if name in snapshot.manifests}
    behind = _with_upstream(built, snapshot.manifests)
    # The tables' own settings come last, in case a table behind them has been rebuilt with others.
    used = {
        key: value for each in (*behind.values(), *built.values()) for key, value in each.settings.items()
    }
    public = public_settings(snapshot.settings)
    return Provenance(
        methods=[
            describe(built[table].settings)
            for module in discovery.import_modules("methods")
            for table, describe in module.METHODS.items()
            if table in built
        ],
        notes=list(dict.fromkeys(strip_setting_keys(each.note) for each in built.values() if each.note)),
        settings={
            key: json.dumps(value, ensure_ascii=False)
            for key, value in sorted(used.items())
            if value is not None and _is_public(key, value, public)
        },
        references=sorted({CATALOGUE[name].cites for name, each in built.items() if each.rows} - {""}),
        sources=sql(
            "SELECT source, rows_read, rows_used, sha256 FROM t ORDER BY rows_read DESC, sha256",
            t=snapshot.table("sources"),
        ).pl(),
    )


def package_versions() -> dict[str, str]:
    """Return the installed version of this package and of the main libraries behind its results."""
    return {name: version(name) for name in _PACKAGES}


def public_settings(settings: Settings) -> dict[str, dict[str, str]]:
    """Return the settings that a file for others may list, as JSON text by section and key.

    Paths are left out, and in a pseudonymized study so are the sections that may name users.
    """
    hidden = _UNLISTED_SECTIONS | (_MAY_NAME_USERS if settings.posts.pseudonymize else set())
    return {
        section: {
            key: json.dumps(value, ensure_ascii=False)
            for key, value in getattr(settings, section)
            .model_dump(mode="json", exclude=_PRIVATE_KEYS, exclude_none=True)
            .items()
        }
        for section in type(settings).model_fields
        if section not in hidden
    }


def _is_public(dotted_key: str, value: object, public: Mapping[str, object]) -> bool:
    """Tell whether a recorded setting may be listed. A nested one may not, because it can hold a path."""
    section, _, key = dotted_key.partition(".")
    return dotted_key == "seed" or (
        section in public and key not in _PRIVATE_KEYS and not isinstance(value, dict)
    )


def _with_upstream(tables: Iterable[str], manifests: Mapping[str, Manifest]) -> dict[str, Manifest]:
    """Return the manifests of some tables and of all the tables that they were made from."""
    found: dict[str, Manifest] = {}
    waiting = list(tables)
    while waiting:
        if (name := waiting.pop()) in manifests and name not in found:
            found[name] = manifests[name]
            waiting += sorted({table for part in found[name].parts.values() for table in part.inputs})
    return found
