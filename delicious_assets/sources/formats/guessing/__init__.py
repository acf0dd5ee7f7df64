"""Guess the roles that neither the settings nor a layout assign, from columns' names and first cells."""

import re
from collections.abc import Collection, Mapping

from delicious_assets.sources.formats.guessing import accounts, links, tags, texts, times
from delicious_assets.sources.formats.guessing.choice import Choice, Positions
from delicious_assets.sources.tables import contents, roles
from delicious_assets.sources.tables.table import SourceTable

_BY_NAME_ALONE = "server zone shared private_tags fan followed weight direction directed"
_COUNT = re.compile(r"([2-9]|\d\d+)(\.0)?$")
_PARENT = re.compile("post|video|submission|story|topic|thread|tweet|link_")


def guess_roles(table: SourceTable, given: Mapping[str, Positions], absent: Collection[str]) -> Choice:
    """Return the `given` roles and those that can be guessed, leaving out the `absent` ones.

    Many names mean one thing beside a message's text and another in a table of bookmarks. So a table with a
    column of text is tried as messages first.
    """
    free = roles.free_positions(table.names, table.settings)
    if "text" not in absent:
        choice = Choice(table, _without_parents(Choice(table, free, {}, True)), dict(given), has_text=True)
        texts.choose_text(choice)
        if "text" in choice.roles:
            _choose_other_roles(choice, absent)
            if "text" in given or texts.is_text_of_messages(choice):
                return choice
    choice = Choice(table, free, dict(given))
    _choose_other_roles(choice, absent)
    return choice


def _without_parents(choice: Choice) -> list[int]:
    """Return the free columns, less those that describe the post or video under which a row comments."""
    is_comments = any(
        choice.key(position).startswith("comment") and texts.has_words(choice, position)
        for position in choice.candidates("text")
    ) or any(choice.key(position) in ("commentid", "linkid") for position in choice.free)
    kept = {position for role in roles.PRIVACY_ROLES for position in choice.candidates(role)}
    others = [
        at
        for at in choice.free
        if at in kept or not (is_comments and _PARENT.match(choice.table.names[at].lower()))
    ]
    # Without a text of their own, the rows are the posts after all.
    return others if set(others) & choice.candidates("text").keys() else choice.free


def _choose_other_roles(choice: Choice, absent: Collection[str]) -> None:
    """Fill in all roles but the text. Each step may depend on those before it."""
    given = set(choice.roles)
    for role in _BY_NAME_ALONE.split():
        if found := choice.candidates(role):
            choice.roles.setdefault(role, [next(iter(found))])
    _choose_ends_of_edges(choice)
    _choose_privacy(choice)
    times.choose_time(choice)
    accounts.choose_user(choice)
    if "message" not in absent:
        links.choose_message(choice)
    links.choose_bookmark(choice)
    tags.choose_tags(choice)
    titles = [position for position in choice.candidates("title") if choice.is_plain(position)]
    titles += [at for at in choice.free if choice.table.names[at] == "post.name"]
    if titles:
        choice.roles.setdefault("title", [titles[0]])
    if choice.has_text or "message" in choice.roles:
        links.choose_references(choice)
        links.choose_attachments(choice)
        accounts.choose_handle(choice)
    for role in {"bookmark", "mentions", "media"} - given:
        choice.gather_numbered(role)
    for role in absent:
        choice.roles.pop(role, None)


def _choose_ends_of_edges(choice: Choice) -> None:
    """Take a pair such as `source` and `target` as the fan and the followed user."""
    names = choice.table.names
    if roles.counts_followers(names) and not choice.table.settings.followed:
        choice.roles.pop("followed", None)
    if choice.has_text:  # Beside a text, these count the author's followers and friends.
        for role in ("fan", "followed"):
            position = choice.position(role)
            is_count = position in choice.free and choice.mostly(position or 0, contents.NUMBER)
            if is_count and not choice.key(position or 0).endswith("id"):
                del choice.roles[role]
    pair = roles.edge_pair(names, choice.free)
    # Beside a text, `from` and `to` are a sender and a recipient.
    is_mail = choice.has_text and bool(pair) and choice.key(pair["fan"]).startswith("from")
    if not (choice.roles.keys() & {"fan", "followed"} or is_mail):
        choice.roles |= {role: [position] for role, position in pair.items()}


def _choose_privacy(choice: Choice) -> None:
    """Choose the columns that may make a row private. Every flag counts, since any one is enough."""
    shared = choice.position("shared")
    if choice.has_text and shared is not None and choice.table.fraction(shared, _COUNT.match):
        del choice.roles["shared"]
    # A row that states its visibility needs no hint from its `type`.
    is_stated = "visibility" in choice.roles or choice.candidates("visibility")
    kinds = [
        position
        for position, rank in choice.candidates("chat_type").items()
        if not rank.needs_text or (choice.is_plain(position) and not is_stated)
    ]
    for role, found in (("private", [*choice.candidates("private")]), ("chat_type", kinds)):
        if found:
            choice.roles.setdefault(role, [*found])
    # A record such as {"value": "EVERYONE"} is judged by its field.
    if found := sorted(choice.candidates("visibility"), key=lambda position: not choice.is_plain(position)):
        choice.roles.setdefault("visibility", [found[0]])
