"""Choose the columns that hold a message's id, its links, and the other things that it refers to."""

import re
from collections import Counter

from delicious_assets.sources import messages, prose
from delicious_assets.sources.formats.guessing import texts
from delicious_assets.sources.formats.guessing.choice import Choice
from delicious_assets.sources.records import MESSAGE
from delicious_assets.sources.tables import contents, roles, values
from delicious_assets.sources.tables.roles import Rank

_OWN_ADDRESS_NAMES = "(web|tweet|toot|tiktok)?(video)?(url|uri|link)|permalink(url)?|permanenturl|apid"
_ADDRESS_OF_MESSAGE = re.compile(
    r"at://|https?://(t\.me/.+/\d+|[^/]+/(.*/)?(status(es)?|posts?|p|reel|videos?|comments|permalink)/[\w-]+"
    r"|[^/]+/@[^/]+/\d+)"
)
_URL_FIELD = re.compile(rf""".*?["']({"|".join(values.URL_KEYS)}|id|name|\$oid)["']\s*:""")
_HANDLE_OR_PROSE = re.compile(r"@|.* ")
_PATH, _NO_WEB_ADDRESS, _SENTENCE = re.compile(r"\S*/"), re.compile("/|at://"), re.compile(r"(\S+ ){6}")
_MEDIA_FILE = re.compile(r"(?i)\.(jpe?g|png|webp|heic|mp4)(\?|$)")
_ENOUGH_ROWS = 20
"""If so many rows have an address of their own on one site, they are that site's pages for the rows."""
_AS_ID = (
    f"""if({messages.is_message_url("$1")}, substr({messages.to_bookmark("$1")}, {len(MESSAGE) + 1}), $1)"""
)


def choose_message(choice: Choice) -> None:
    """Choose the column that identifies each message: an id, or else the message's own address."""
    if "message" in choice.roles:
        return
    table = choice.table
    ids = [position for position in choice.candidates("message") if choice.is_plain(position)]
    if not choice.has_text:
        choice.roles |= {"message": [ids[0]]} if ids else {}
        return
    # `post_id` may be the post that a row comments on, whereas `tweet_id` is always the row's own.
    ids = [
        at
        for at in ids
        if choice.key(at) in ("messageid", "tweetid", "idstr") or _identifies_rows(choice, at)
    ]
    ids.sort(key=lambda position: not any(table.sample[position]))
    addresses = [
        position
        for position in choice.free
        if choice.means(position, _OWN_ADDRESS_NAMES)
        and all(table.sample[position])
        and _identifies_rows(choice, position)
        and _is_own_address(choice, position)
    ]
    # Bluesky's replies, reposts and crawls all refer to a post by its at:// address.
    uris = [position for position in addresses if table.sample[position][0].startswith("at://")]
    if found := uris or ids or addresses:
        choice.roles["message"] = [found[0]]
        if choice.mostly(found[0], contents.ADDRESS):
            choice.templates["message"] = _AS_ID


def choose_bookmark(choice: Choice) -> None:
    """Choose the bookmark. Of a message's links, the expanded ones count, and the others fill their gaps."""
    if "bookmark" in choice.roles:
        return
    ranks = {
        at: rank for at, rank in choice.candidates("bookmark").items() if _may_be_bookmark(choice, at, rank)
    }
    if choice.has_text:
        ranks = dict(sorted(ranks.items(), key=lambda item: not any(choice.table.sample[item[0]])))
    if not ranks:
        _take_links_from_text(choice)
        return
    first = next(iter(ranks))
    is_message = choice.has_text or "message" in choice.roles
    if is_message and not choice.mostly(first, contents.NUMBER):
        lists = texts.longest_first(choice, [at for at in ranks if choice.means(at, roles.LINK_LISTS)])
        lists.sort(key=lambda position: not choice.means(position, roles.EXPANDED_LINKS))
        if lists and (first in lists or choice.means(lists[0], roles.EXPANDED_LINKS) or choice.has_text):
            # Beside lists of links, `url` is the address of the message or of its author.
            short = [at for at in ranks if choice.key(at) == "link" and choice.has_text]
            has_list = any(not choice.means(at, roles.EXPANDED_LINKS) for at in lists)
            choice.roles["bookmark"] = [
                *columns_of_original(choice, "bookmark"),
                *lists,
                *([] if has_list else short),
            ]
            return
    choice.roles["bookmark"] = [first]
    choice.note_rival("bookmark", ranks)


def _take_links_from_text(choice: Choice) -> None:
    """Say how to find the links of messages that list none, if more is needed than a search of plain text."""
    text = choice.position("text")
    if template := texts.links_of_html(choice):
        choice.roles["bookmark"], choice.templates["bookmark"] = [text], template
    elif text is not None and (originals := columns_of_original(choice, "bookmark")):
        choice.roles["bookmark"] = [text, originals[0]]
        choice.templates["bookmark"] = f"coalesce($2, to_json({prose.links('$1')})::VARCHAR)"


def choose_references(choice: Choice) -> None:
    """Choose the columns that hold the id of the message that a row reposts or replies to."""
    for role in ("repost", "reply"):
        found = [position for position in choice.candidates(role) if _may_be_reference(choice, position)]
        if found and role not in choice.roles:
            choice.roles[role] = [found[0]]
            if choice.key(found[0]) == "parentid":  # Reddit puts the kind of the parent before its id.
                choice.templates[role] = r"regexp_replace($1, '^t\d_', '')"
    # One column may hold the ids of all kinds of referred message, and another their kind.
    ids, kinds = choice.candidates("reference"), choice.candidates("reference_type")
    for role, word in (("repost", "re(tweet|post)"), ("reply", "repl(y|ied)")) if ids else ():
        if role not in choice.roles and kinds:
            choice.roles[role] = [next(iter(ids)), next(iter(kinds))]
            choice.templates[role] = f"if(regexp_matches(lower($2), '{word}'), $1, NULL)"
        elif role == "repost" and role not in choice.roles and choice.has_text:
            choice.roles[role] = [next(iter(ids)), choice.position("text")]
            choice.templates[role] = "if(prefix($2, 'RT @'), $1, NULL)"
    if "repost" not in choice.roles:
        _choose_whole_original(choice)


def choose_attachments(choice: Choice) -> None:
    """Choose the columns that hold a message's mentions, its images' ids, and its site."""
    link = choice.position("bookmark")
    has_addresses = link is not None and choice.table.fraction(link, contents.ADDRESS.match) > 0
    for role in ("mentions", "media", "site"):
        found = [
            position
            for position in choice.candidates(role)
            if position != choice.position("message")
            and not choice.mostly(position, contents.FLAG, contents.RECORD, contents.ADDRESS)
            and not (role == "mentions" and _is_count(choice, position))
            and not (role == "media" and _repeats_message_id(choice, position))
        ]
        if role == "mentions":  # With none in its first rows, the text is the surer source.
            found = [at for at in found if any(choice.table.sample[at]) or not choice.has_text]
        if found and not (role == "site" and has_addresses):
            choice.roles.setdefault(role, [found[0]])


def columns_of_original(choice: Choice, role: str) -> list[int]:
    """Return the columns that list a reposted message's links or hashtags, which the repost's may lack."""
    pattern = f".*({roles.LINK_LISTS if role == 'bookmark' else roles.HASHTAGS})"
    names = choice.table.names
    found = [
        at for at in choice.free if role in roles.role_in_original(names[at]) and choice.means(at, pattern)
    ]
    return texts.longest_first(choice, found)


def _choose_whole_original(choice: Choice) -> None:
    """Take the repost from a column that holds the whole original message, or its address."""
    for position in choice.free:
        is_named = choice.means(position, "retweeted(status|tweet)|reblog")
        if is_named and not choice.mostly(position, contents.FLAG):
            choice.roles["repost"], choice.templates["repost"] = [position], values.id_of_message("$1")


def _identifies_rows(choice: Choice, position: int) -> bool:
    """Tell whether rows with the same value in a column are one message, and not comments on one post."""
    cells = choice.table.sample[position]
    rows = {row for row in zip(cells, choice.cells("user"), choice.cells("text"), strict=True) if row[0]}
    # A chat numbers its own messages, so two users' messages may share a number.
    by_user = choice.key(position) in ("id", "msgid")
    ids = {row[: 1 + by_user] for row in rows}
    return len(ids) >= 0.9 * len(rows)


def _is_own_address(choice: Choice, position: int) -> bool:
    """Tell whether a column holds the address of each message itself, and not a link that it shares."""
    sample = choice.table.sample
    cells = sample[position]
    if not choice.mostly(position, _PATH):
        return False

    def columns_of(role: str) -> list[list[str]]:
        """Return the samples of the other columns that fill a role, or might."""
        return [
            sample[at]
            for at in {*choice.candidates(role), choice.position(role)}
            if at not in (None, position)
        ]

    ids, users, counts = columns_of("message"), columns_of("user"), Counter(cells)

    def is_own(row: int) -> bool:
        """Tell whether an address looks like a message's, has its id, or goes on after its author's name."""
        steps = re.split(r"[/=?&#@]+", cells[row].lower().rstrip("/"))[2:]
        ends = {*steps, *(step.rpartition("-")[2] for step in steps)}
        return (
            bool(_ADDRESS_OF_MESSAGE.match(cells[row]) and counts[cells[row]] == 1)
            or any(len(one[row]) >= 3 and one[row].lower() in ends for one in ids)
            or any(len(one[row]) >= 3 and one[row].lower() in steps[:-1] for one in users)
        )

    rows = [row for row, cell in enumerate(cells) if cell]
    hosts = {cell.split("/")[2] if "://" in cell else "" for cell in cells}
    # `post_url` says that it is the post's, so it needs fewer rows to show it.
    enough = 2 if choice.key(position) not in ("url", "uri", "link") else _ENOUGH_ROWS
    is_one_site = len(hosts) == 1 and len(counts) == len(rows) == len(cells) >= enough
    # Where posts have titles, one without a link may be given its own address instead.
    needed = 1 if choice.candidates("title") else 0.9
    is_named = choice.means(position, _OWN_ADDRESS_NAMES)
    return (is_named and is_one_site) or sum(map(is_own, rows)) >= needed * len(rows)


def _may_be_bookmark(choice: Choice, position: int, rank: Rank) -> bool:
    """Tell whether a column's cells are addresses or ids of what was saved or shared."""
    key, is_record = choice.key(position), choice.mostly(position, contents.RECORD)
    if choice.mostly(position, contents.FLAG) or (is_record and not choice.mostly(position, _URL_FIELD)):
        return False
    is_list, is_link = (
        choice.means(position, roles.LINK_LISTS),
        choice.means(position, ".*(url|uri|link|href)"),
    )
    may_be_shared = choice.has_text and is_link and rank.subject in ("post", "submission", "status")
    if rank.subject and not (is_list or may_be_shared):
        return False
    if not choice.has_text or rank.tier == 0:
        return True
    if is_list:
        return not choice.mostly(position, contents.NUMBER)
    if position == choice.position("message") or key in ("page", "website", "address", "object"):
        return False
    if key in ("url", "pageurl") and texts.are_comments(choice):  # It is the page that they comment on.
        return False
    if is_link:
        is_picture = (
            not choice.candidates("title") and choice.table.fraction(position, _MEDIA_FILE.search) > 0.9
        )
        return not (
            is_picture or choice.mostly(position, _NO_WEB_ADDRESS) or _is_own_address(choice, position)
        )
    is_own_id = key == "objectid" and _identifies_rows(choice, position)
    return not (is_record or is_own_id or choice.mostly(position, _SENTENCE))


def _may_be_reference(choice: Choice, position: int) -> bool:
    """Tell whether a column's cells may be messages' ids, and not flags, names or records."""
    cells = choice.table.sample[position]
    # 4CAT gives a post that answers none its own id as its parent.
    is_itself = choice.key(position) == "parentid" and cells == choice.cells("message")
    if is_itself or not choice.is_plain(position) or choice.mostly(position, _HANDLE_OR_PROSE):
        return False
    # A bare `reply_to` may name the user who is answered.
    is_named_id = choice.key(position).endswith(("id", "idstr", "uri", "of"))
    names_messages = bool(set(cells) & set(choice.cells("message")) - {""})
    return (
        is_named_id
        or names_messages
        or not any(cells)
        or choice.table.fraction(position, re.compile(r"[\d.]+$|at://").match) > 0.5
    )


def _is_count(choice: Choice, position: int) -> bool:
    """Tell whether a column holds small whole numbers, and its name does not call them ids."""
    return "id" not in choice.key(position) and choice.mostly(position, re.compile(r"\d\d?(\.0)?$"))


def _repeats_message_id(choice: Choice, position: int) -> bool:
    """Tell whether a column has the message's own id, as Instagram's `media_id` does."""
    pairs = [
        pair for pair in zip(choice.table.sample[position], choice.cells("message"), strict=True) if all(pair)
    ]
    return bool(pairs) and all(one.partition("_")[0] == two.partition("_")[0] for one, two in pairs)
