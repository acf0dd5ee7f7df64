"""Manages the key of a study's pseudonyms, and deletes all that was derived without them."""

import logging
import os
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import tomlkit

from delicious_assets.errors import InputError
from delicious_assets.store import views
from delicious_assets.store.files import fingerprint, read_json, write_text
from delicious_assets.study import source_list
from delicious_assets.study.folder import StudyFolder, pseudonym_marker
from delicious_assets.study.ownership import delete_digest

log = logging.getLogger(__name__)

_VARIABLE = "DELICIOUS_PSEUDONYM_KEY"
_NEW = "new"


def pseudonym_key(study: StudyFolder) -> str:
    """Return the key from the environment or the key file, creating the file for a first key.

    A key that is missing, or is not the one that made the study's pseudonyms, raises `InputError`.
    """
    known = _expected_fingerprint(study)
    way_out = f"To give every user a new id instead, run with --set study.key_fingerprint={_NEW}."
    if not (os.environ.get(_VARIABLE) or study.key_file.exists()):
        if known is not None:
            raise InputError(
                f"{study.key_file}: the key of this study's pseudonyms is missing. "
                f"Put it back, or set {_VARIABLE}. {way_out}"
            )
        write_text(study.key_file, secrets.token_hex(32), is_secret=True)
    key = os.environ.get(_VARIABLE) or study.key_file.read_text()
    if known and known != _key_fingerprint(key):
        where = _VARIABLE if os.environ.get(_VARIABLE) else study.key_file
        raise InputError(f"{where}: this is not the key that made this study's pseudonyms. {way_out}")
    return key


def enforce(study: StudyFolder, *, readings: Collection[str] = ()) -> None:
    """Once pseudonyms are on, delete whatever was derived without them. Needs the study's lock.

    readings: cached readings that are known to have pseudonyms.
    """
    if not study.settings.posts.pseudonymize:
        for folder in (study.store.folder, study.dagster_home):
            pseudonym_marker(folder).unlink(missing_ok=True)
        return
    now = _key_fingerprint(pseudonym_key(study))
    if study.key_file.exists():
        # A key that was restored from a backup may have come back readable by others.
        write_text(study.key_file, study.key_file.read_text(), is_secret=True)
    if study.settings.study.key_fingerprint != now:
        study.document.setdefault("study", tomlkit.table())["key_fingerprint"] = now
        study.save()
    if _fingerprint_of_tables(study) == now:
        return
    delete_derived(study, readings=readings)
    # Without pseudonyms the file holds plain hashes of names, against which a guess could be checked.
    if read_json(study.ring_ids).get("key_fingerprint") != now:
        study.ring_ids.unlink(missing_ok=True)
    write_text(pseudonym_marker(study.store.folder), now)
    log.warning(
        "All that was derived without these pseudonyms is deleted. "
        "These are yours, and may still hold real names: %s.",
        ", ".join(map(str, _files_with_real_names(study))),
    )


def delete_derived(study: StudyFolder, *, readings: Collection[str] = ()) -> None:
    """Delete the report, digest, tables and caches, but for some readings. Needs the study's lock."""
    study.report.unlink(missing_ok=True)
    delete_digest(study)
    study.store.drop_all()
    study.store.delete_files()
    views.refresh(study.store, study.database)
    views.forget_replaced(study.store)
    shutil.rmtree(study.store.superseded, ignore_errors=True)
    study.cache_entries.keep_only("readings", readings)
    study.clear_cache(keep={"readings"})


def is_enforced(study: StudyFolder) -> bool:
    """Return whether the stored data already agree with the pseudonym setting and its key."""
    if not study.settings.posts.pseudonymize:
        return not any(
            pseudonym_marker(folder).exists() for folder in (study.store.folder, study.dagster_home)
        )
    noted = study.settings.study.key_fingerprint
    return noted is not None and noted == _fingerprint_of_tables(study) == _key_fingerprint(
        pseudonym_key(study)
    )


@contextmanager
def hiding_names_in_errors(study: StudyFolder) -> Iterator[None]:
    """Under pseudonyms, replace an `InputError` in the block by one that names nobody.

    Dagster's history keeps errors, and a personal export's file is named after its user.
    """
    try:
        yield
    except InputError:
        if not study.settings.posts.pseudonymize:
            raise
    else:
        return
    # Outside the handler, so that the first error is not chained to it.
    raise InputError(
        "A source or a setting is at fault. `delicious run` says which; here it might show a name."
    )


def _key_fingerprint(key: str) -> str:
    """Return a hash that identifies a key without revealing it."""
    return fingerprint("pseudonym key", key)


def _fingerprint_of_tables(study: StudyFolder) -> str | None:
    """Return the fingerprint of the key under which the tables were built, if any."""
    file = pseudonym_marker(study.store.folder)
    return file.read_text() if file.exists() else None


def _expected_fingerprint(study: StudyFolder) -> str | None:
    """Return the fingerprint that the key must have, or None if any key will do.

    It is empty if the study had a key, but format 1 did not record which.
    """
    noted = study.settings.study.key_fingerprint
    if noted == _NEW:
        return None
    return noted or _fingerprint_of_tables(study) or ("" if study.store.hides_source_names() else None)


def _files_with_real_names(study: StudyFolder) -> Iterator[Path | str]:
    """Yield the user's own files, which pseudonyms do not change and which may hold real names."""
    yield from source_list.listed(study)
    yield from (path for path in (study.inbox, study.crawls, study.folder / "exports") if any(path.glob("*")))
    yield from filter(Path.exists, [study.settings_file, study.reviews, study.digest_page])
    yield f"any exports or copies elsewhere, and any table that you added to {study.database.name}"
