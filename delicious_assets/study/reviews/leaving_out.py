"""This module writes decisions to leave flags out into `scope.exclude_users`, which runs then apply."""

from collections.abc import Collection
from contextlib import AbstractContextManager

import tomlkit

from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.reviews.history import History

# A run holds the lock of its step `sources` from reading `study.toml` until it has saved it.
_SETTINGS_LOCK = "step-sources"


def locking_settings(study: StudyFolder) -> AbstractContextManager[None]:
    """Hold the lock under which `study.toml` may be changed."""
    return study.locked(_SETTINGS_LOCK)


def left_out_users(history: History) -> set[str]:
    """Return the members of every flag that a standing decision leaves out."""
    return {user for decision in history.left_out() for user in decision.users}


def update_scope(study: StudyFolder, history: History, users: set[str]) -> None:
    """Put each of these users in `scope.exclude_users` if a decision leaves them out, or else take them out.

    So someone who is in two flags that were left out returns only when both decisions are undone.
    """
    wanted = left_out_users(history)
    with locking_settings(study):
        edit_excluded_users(
            StudyFolder(study.folder),
            add=(users & wanted) - set(history.excluded.values()),
            remove={entry for entry, user in history.excluded.items() if user in users - wanted},
        )
    study.reload()


def edit_excluded_users(study: StudyFolder, *, add: Collection[str] = (), remove: Collection[str]) -> None:
    """Add names to `scope.exclude_users`, remove others, and save the settings if that changes them."""
    before = study.settings.scope.exclude_users
    if not (set(add) - set(before) or set(remove) & set(before)):
        return
    scope = study.document.setdefault("scope", tomlkit.table())
    # The list is edited in place, so that its comments stay.
    if not isinstance(scope.get("exclude_users"), list):
        scope["exclude_users"] = tomlkit.item(list(before)).multiline(True)
    entries = scope["exclude_users"]
    for position in reversed([position for position, name in enumerate(entries) if name in remove]):
        del entries[position]
    entries.extend(sorted(set(add) - set(before)))
    if not entries:
        del scope["exclude_users"]
    if not scope:
        del study.document["scope"]
    study.save()
