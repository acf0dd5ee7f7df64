"""Keeps withdrawn posts out of the tables that a run did not recompute.

A post is withdrawn when it leaves `posts` for any reason: it was made private or deleted, its user was
excluded, or its file was taken away. Whenever a base table is replaced, its old manifest is kept as
*superseded*. Comparing the two shows what was withdrawn, even after a run was killed.
"""

import logging
from collections.abc import Iterator, Mapping
from itertools import combinations
from pathlib import Path
from uuid import uuid4

import duckdb
import polars as pl

from delicious_assets.compute.engine import Query, spill, sql, union
from delicious_assets.compute.placeholders import PLACEHOLDER_PREFIX
from delicious_assets.compute.spilling import SpillBuffer
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.files import write_text
from delicious_assets.store.manifest import Manifest, Partition
from delicious_assets.store.recency import Recency
from delicious_assets.store.redaction import Withdrawn, fact_key, redact
from delicious_assets.store.tables import Store, empty_rows
from delicious_assets.study.folder import StudyFolder

log = logging.getLogger(__name__)

BASE_TABLES = ("posts", "messages", "follows", "accounts", "titles")
_COMPARED_TABLES = (*BASE_TABLES, "monthly_sites")
_LOCK = "publishing"

_KINDS = {"user_id": "user", "bookmark": "bookmark", "tag": "tag"}
# Past this many withdrawn tag assignments or follows, withholding the tables is quicker than redacting them.
_MOST_REDACTED = 200_000
_WITHHELD = "Posts were withdrawn, so this table is empty until the next whole run."


class _CannotRedact(Exception):
    """Too much was withdrawn, or the rows that would tell what was withdrawn are damaged."""


def publish(study: StudyFolder, manifests: Mapping[str, Manifest]) -> None:
    """Publish a step's tables, without anything that another run has withdrawn while the step ran."""
    store = study.store.published()
    with study.locked(_LOCK):
        for name in manifests.keys() & _COMPARED_TABLES:
            if (old := store.manifest(name)) and old.digest != manifests[name].digest:
                write_text(store.superseded / f"{name}.{uuid4().hex}.json", old.model_dump_json())
        recency = Recency(lambda name: manifests.get(name) or store.manifest(name))
        behind = {name: manifest for name, manifest in manifests.items() if recency.is_behind(name)}
        for name, manifest in {**manifests, **((behind and _redacted(study, behind)) or {})}.items():
            store.publish(name, manifest)


def redact_tables(study: StudyFolder) -> bool:
    """Redact every table that is behind the posts, and return whether anything was withdrawn.

    If so, the superseded manifests stay until the caller has deleted the old files, and then deletes them.
    """
    store = study.store.published()
    if not any(store.superseded.glob("*.json")):
        return False
    with study.locked(_LOCK), duckdb.connect() as connection, study.session(connection):
        recency = store.recency()
        redacted = _redacted(study, {n: m for n, m in store.manifests().items() if recency.is_behind(n)})
        for name, manifest in (redacted or {}).items():
            store.publish(name, manifest)
        for file in store.superseded.glob("*.json") if redacted is None else ():
            file.unlink()
        return redacted is not None


def _redacted(study: StudyFolder, manifests: Mapping[str, Manifest]) -> dict[str, Manifest] | None:
    """Write redacted copies of some tables and return their manifests, or None if nothing was withdrawn."""
    store = study.store.published()
    if not any(store.superseded.glob("*.json")):
        return None
    try:
        if (withdrawn := _find_withdrawn(store)) is None:
            return None
    except _CannotRedact:
        withdrawn = None
    # Only a current `monthly_sites` tells which sites have gone.
    knows_sites = store.manifest("monthly_sites") and not store.recency().is_behind("monthly_sites")
    unchecked = {"anything"} if knows_sites else {"anything", "site"}
    redacted = {}
    for name, manifest in manifests.items():
        shown = {column.shows for column in CATALOGUE[name].columns} - {None}
        if not shown:
            redacted[name] = manifest
        elif withdrawn and shown.isdisjoint(unchecked) and store.is_usable(name, manifest):
            redacted[name] = _redact_table(store, name, manifest, withdrawn)
        else:
            redacted[name] = _withhold_table(study, manifest)
    return redacted


def _redact_table(store: Store, name: str, manifest: Manifest, withdrawn: Withdrawn) -> Manifest:
    """Write the parts of a table that show something withdrawn again, and return the new manifest."""
    table, parts = CATALOGUE[name], dict(manifest.parts)

    def shows_withdrawn(rows: Query) -> bool:
        """Return whether redacting would change any of these rows."""
        return any(not redact(table, batch, withdrawn).equals(batch) for batch in rows.batches())

    for key, part in manifest.parts.items() if shows_withdrawn(store.scan(name, parts)) else ():
        rows = store.scan(name, {key: part})
        if len(parts) == 1 or shows_withdrawn(rows):
            kept = SpillBuffer(redact(table, batch, withdrawn) for batch in rows.batches())
            staged, _ = store.stage(table, kept.rows(), [key])
            parts[key] = staged[key].model_copy(update={"inputs": part.inputs, "is_redacted": True})
    return manifest.model_copy(update={"parts": parts})


def _withhold_table(study: StudyFolder, manifest: Manifest) -> Manifest:
    """Delete the files that were written beside a table, and return its manifest with no rows."""
    for file, digest in manifest.side_files.items():
        # A file that someone has edited is theirs.
        if study.store.hashes.matches(study.folder / file, digest):
            (study.folder / file).unlink()
            log.warning("%s may show withdrawn posts, so it was deleted. A whole run writes it again.", file)
    parts = {key: Partition(inputs=part.inputs, is_redacted=True) for key, part in manifest.parts.items()}
    return manifest.model_copy(update={"parts": parts, "note": _WITHHELD})


def _find_withdrawn(store: Store) -> Withdrawn | None:
    """Compare the superseded base tables with the published ones. Return None if nothing has gone."""
    uses = _removed_rows(store, "posts", "user_id, bookmark, unnest(list_append(tags, NULL)) AS tag")
    follows = _removed_rows(store, "follows", "fan_id, user_id")
    accounts = _removed_rows(store, "accounts", "user_id")
    # A message can go, or lose its text, while its post stays.
    messages = _removed_rows(store, "messages", "user_id, message_id, bookmarks[1] AS bookmark, text")
    if all(rows.is_empty() for rows in (uses, follows, accounts, messages)):
        return None
    posts = _current_rows(store, "posts")
    gone = {columns: _not_in_posts(uses, columns, posts) for columns in _column_choices()}
    users = sql(
        """SELECT user_id FROM candidates
           ANTI JOIN posts USING (user_id) ANTI JOIN accounts USING (user_id)
           ANTI JOIN (SELECT unnest([fan_id, user_id]) AS user_id FROM follows) USING (user_id)""",
        candidates=pl.concat([uses["user_id"], *follows, *accounts]).unique().to_frame("user_id"),
        **{name: _current_rows(store, name) for name in ("posts", "follows", "accounts")},
    )
    gone["user_id",] = users.pl()
    facts = [
        rows.select(fact_key((_KINDS[column], pl.col(column)) for column in columns)).to_series()
        for columns, rows in gone.items()
    ]
    facts.append(follows.select(fact_key(("user", pl.col(end)) for end in follows.columns)).to_series())
    facts += _gone_sites(store)
    # A link outlives the messages that carried it, so a text is filed under its own message.
    texts = messages.select(bookmark=PLACEHOLDER_PREFIX + pl.col("message_id"), text="text")
    titles = _removed_rows(store, "titles", "bookmark, unnest([title, url]) AS text")
    return Withdrawn(
        facts=pl.concat(facts),
        names={kind: gone[column,][column] for column, kind in _KINDS.items()},
        authors=pl.concat([uses["user_id"], messages["user_id"]]).unique(),
        titles=pl.concat([titles, texts]).drop_nulls(),
    )


def _gone_sites(store: Store) -> Iterator[pl.Series]:
    """Yield the `fact_key` of each site, and of each pair of a user and a site, that has no link left."""
    removed, current = (
        _removed_rows(store, "monthly_sites", "user_id, site"),
        _current_rows(store, "monthly_sites"),
    )
    for columns in (("site",), ("user_id", "site")):
        key = fact_key((column.removesuffix("_id"), pl.col(column)) for column in columns)
        yield _not_in_posts(removed, columns, current).select(key).to_series()


def _column_choices() -> Iterator[tuple[str, ...]]:
    """Yield each combination of user, bookmark and tag, except the user alone, who may still follow."""
    for size in (1, 2, 3):
        yield from (columns for columns in combinations(_KINDS, size) if columns != ("user_id",))


def _not_in_posts(uses: pl.DataFrame, columns: tuple[str, ...], posts: Query) -> pl.DataFrame:
    """Return the combinations of these columns that the removed rows had, and that no post has now."""
    if "tag" in columns:
        posts = sql("SELECT user_id, bookmark, unnest(tags) AS tag FROM posts", posts=posts)
    listed, wanted = ", ".join(columns), uses.select(columns).drop_nulls().unique()
    # The semi join keeps the few removed rows in memory, where an anti join would keep all the posts.
    present = f"SELECT DISTINCT {listed} FROM posts SEMI JOIN wanted USING ({listed})"
    return wanted.join(sql(present, posts=posts, wanted=wanted).pl(), columns, how="anti")


def _removed_rows(store: Store, name: str, columns: str) -> pl.DataFrame:
    """Return the rows, as the SQL `columns`, that a superseded version had and the table no longer has."""
    current = store.manifest(name)
    parts = current.parts if current else {}
    removed = [sql(f"SELECT {columns} FROM t", t=empty_rows(CATALOGUE[name]))]
    for old in map(_read_manifest, store.superseded.glob(f"{name}.*.json")):
        # A post can move between months, but then both of them have changed.
        before, after = (
            {key: part for key, part in one.items() if part.digest != other.get(key, Partition()).digest}
            for one, other in ((old.parts, parts), (parts, old.parts))
        )
        if store.damaged(name, old.model_copy(update={"parts": before})):
            raise _CannotRedact
        if any(part.rows for part in before.values()):
            difference = f"SELECT {columns} FROM before EXCEPT SELECT {columns} FROM after"
            removed.append(sql(difference, before=store.scan(name, before), after=store.scan(name, after)))
    rows = sql(f"FROM removed LIMIT {_MOST_REDACTED}", removed=spill(union(removed))).pl()
    if len(rows) == _MOST_REDACTED:
        raise _CannotRedact
    return rows


def _read_manifest(file: Path) -> Manifest:
    """Read a superseded manifest, or raise `_CannotRedact` if it is damaged."""
    try:
        return Manifest.model_validate_json(file.read_bytes())
    except ValueError:
        raise _CannotRedact from None


def _current_rows(store: Store, name: str) -> Query:
    """Return the rows of a published table, or none if it is missing or damaged."""
    manifest = store.intact_manifest(name)
    return store.scan(name, manifest.parts if manifest else {})
