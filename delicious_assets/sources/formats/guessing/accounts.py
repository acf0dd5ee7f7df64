"""Choose the columns that hold who posted: an id where there is one, and a handle to show for it."""

import re
from dataclasses import replace

from delicious_assets.sources.formats.guessing.choice import Choice
from delicious_assets.sources.tables import contents, roles, values
from delicious_assets.sources.tables.roles import Rank

_USER_FIELD = re.compile(rf"""["']({"|".join(values.USER_KEYS)}|\$oid)["']\s*:""")
_HANDLE_KEYS = ("acct", "screen_name", "username", "handle", "login")
# These may be where a message was posted, as well as who posted it.
_PLACES = re.compile("channel|page|peer|actor|profile")


def choose_user(choice: Choice) -> None:
    """Choose the user by name, then the same account's id if that is safer than its name."""
    if "user" in choice.roles:
        return
    sample = choice.table.sample
    ranks = _candidates(choice)
    if choice.has_text and sample[0]:
        # A channel's own posts have no sender, and guests have the id 0.
        ranks = {
            at: rank
            for at, rank in ranks.items()
            if set(sample[at]) - {"", "0", "-1"} or choice.key(at) == "user"
        }
        # Beside a sender, the owner is the owner of the page that was posted on.
        if any(choice.means(position, "(from|sender).*") for position in ranks):
            ranks = {at: rank for at, rank in ranks.items() if not choice.means(at, "owner.*")}
    if not ranks:
        return
    chosen = next(iter(ranks))
    choice.roles["user"] = [chosen]
    if _is_id(choice, chosen) or "server" in choice.roles:
        return choice.note_rival("user", ranks)
    others = [at for at in ranks if at != chosen and not _PLACES.match(choice.key(at))]
    ids = [at for at in others if _is_id(choice, at)]
    pairs = {pair for at in ids[:1] for pair in zip(sample[chosen], sample[at], strict=True) if all(pair)}
    are_display_names = _has_spaces(sample[chosen]) or len(pairs) > len(dict(pairs))
    handles = [at for at in others if choice.means(at, roles.HANDLE) and not _has_spaces(sample[at])]
    safer = [at for at in ids + handles * are_display_names if _are_same_accounts(sample[chosen], sample[at])]
    # A handle can be changed, so messages go by the id. A column called `user` is taken at its word.
    if safer and (are_display_names or (choice.has_text and choice.key(chosen) != "user")):
        choice.roles["user"] = [safer[0]]
    elif ids and are_display_names and not choice.has_text:
        choice.rivals["user"] = ids[0]
    else:
        choice.note_rival("user", ranks)


def choose_handle(choice: Choice) -> None:
    """Choose the name to show for a user who is known by an id. A display name is not one."""
    user, table = choice.position("user"), choice.table
    if user is None or "handle" in choice.roles or not _is_id(choice, user):
        return
    names = [
        position
        for position in _candidates(replace(choice, has_text=True))
        if not _is_id(choice, position)
        and choice.is_plain(position)
        and any(table.sample[position])
        and not _has_spaces(table.sample[position])
        and not choice.means(position, ".*(display|full|nick|real)name|from")
        and bool(_PLACES.match(choice.key(position))) <= bool(_PLACES.match(choice.key(user)))
        and _are_same_accounts(table.sample[position], table.sample[user])
    ]
    if names:
        choice.roles["handle"] = [max(names, key=lambda position: choice.means(position, roles.HANDLE))]


def _candidates(choice: Choice) -> dict[int, Rank]:
    """Return the columns whose names and cells suit a user, best first."""
    table, found = choice.table, {}
    for position, rank in choice.candidates("user").items():
        key = choice.key(position)
        prefix = f"{table.names[position]}."
        if fields := {name.removeprefix(prefix) for name in table.names if name.startswith(prefix)}:
            # For messages, a record that has no handle gives way to the best of its own fields.
            keys = _HANDLE_KEYS if choice.has_text else values.USER_KEYS
            suits = not (choice.mostly(position, contents.RECORD) and fields.isdisjoint(keys))
        elif choice.mostly(position, contents.RECORD):
            suits = table.fraction(position, _USER_FIELD.search) > 0.5
        elif key in ("did", "repo"):
            suits = table.fraction(position, lambda cell: cell.startswith("did:")) > 0.5
        elif key in ("page", "name", "from"):
            suits = not choice.mostly(position, contents.NUMBER, contents.ADDRESS) or key == "from"
        else:
            suits = choice.is_plain(position)
        if suits:
            found[position] = rank
    if choice.has_text:
        return found
    # In a table of bookmarks, a record is read whole, which gives its handle and server.
    parents = {table.names[position] for position in found}
    return {at: rank for at, rank in found.items() if table.names[at].rpartition(".")[0] not in parents}


def _is_id(choice: Choice, position: int) -> bool:
    """Tell whether a column holds accounts' ids, by its name."""
    return choice.means(position, roles.ACCOUNT_ID)


def _has_spaces(cells: list[str]) -> bool:
    """Tell whether any cell that is no record has a space, as display names do and handles cannot."""
    return any(" " in cell and "{" not in cell for cell in cells)


def _are_same_accounts(names: list[str], ids: list[str]) -> bool:
    """Tell whether names and ids describe the same accounts, allowing for namesakes and changes of name."""
    rows = [(name, id) for name, id in zip(names, ids, strict=True) if name]
    pairs = {(name, id) for name, id in rows if id}
    is_filled = sum(bool(id) for _, id in rows) >= 0.9 * len(rows)
    accounts = len({id for _, id in pairs})
    # Even a file of two accounts may hold one change of name.
    changes_allowed = max(0.1 * accounts, accounts > 1)
    return (
        bool(pairs)
        and is_filled
        and len(pairs) <= accounts + changes_allowed
        and len(pairs) <= 2 * len({name for name, _ in pairs})
    )
