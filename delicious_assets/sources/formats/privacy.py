"""Decide which rows of a table are private, from a flag or from their audience."""

from delicious_assets.compute.engine import literal, sql
from delicious_assets.sources.formats.ambiguity import Doubt
from delicious_assets.sources.formats.columns import Columns
from delicious_assets.sources.tables.delimited import Cells
from delicious_assets.sources.tables.roles import DIRECT_MESSAGES, may_hold_audience, means

_FLAG_ROLES = ("private", "shared", "visibility")
_NO = ("", "0", "0.0", "false", "f", "no", "n", "public", "none", "null", "na", "falsch", "faux")
_YES = ("", "1", "1.0", "true", "t", "yes", "y", "public", "wahr", "vrai")
_QUOTES = literal(" \"'")
_EVERYONE = ("public", "everyone", "as:public", "https://www.w3.org/ns/activitystreams#public")
_NOT_EVERYONE = (
    *("0", "0.0", "false", "f", "no", "n", "falsch", "faux"),
    *("private", "unlisted", "direct", "followers", "friends", "protected", "limited", "hidden", "secret"),
)
# These are the words of Telegram, Discord, Slack, Discourse and Reddit for places that are not open to all.
_PRIVATE_CHAT = (
    r"\b(private\w*|personal_?chat|direct(_?message|(group)?textchat)?|(group_?)?dm|im|mpim|bot_chat"
    r"|saved_messages|verification_codes|guildprivatethread|peer(user|chat)|chat\.bsky)\b"
)


def is_private_sql(columns: Columns) -> str:
    """Return SQL that tells whether a row is private. A flag that is not understood counts as private."""
    marks = [
        test
        for role, test in {
            "private": f'list_bool_or(list_transform("private", lambda one: lower(trim(one)) NOT IN {_NO}))',
            "shared": f"lower(trim(shared)) NOT IN {_YES}",
            "chat_type": f"regexp_matches(lower(array_to_string(chat_type, ' ')), '{_PRIVATE_CHAT}')",
        }.items()
        if role in columns.roles
    ]
    if "text" in columns.roles and DIRECT_MESSAGES.search(columns.table.file.name):
        marks.append("true")
    if "visibility" in columns.roles:
        marks.append(f"NOT {_is_public(columns, 'visibility', _YES)}")
    ids = [columns.position(role) for role in ("user", "bookmark") if role in columns.roles]
    if any(columns.position(role) > max(ids, default=0) for role in _FLAG_ROLES if role in columns.roles):
        # The post is known, but the extra cells may have pushed its mark out of its column.
        marks.append("fault = 'more cells than columns'")
    return " OR ".join(marks) or "false"


def possible_audiences(columns: Columns) -> list[int]:
    """Return the positions of columns that may say who can see a post, unless that is already settled."""
    is_settled = "visibility" in columns.roles and not columns.is_guessed("visibility")
    shows_all = columns.table.file.options.posts.include_private
    if columns.kind != "posts" or columns.layout.is_verbatim or is_settled or shows_all:
        return []
    unused = columns.outermost([at for at in columns.unknown_positions() if _may_be_audience(columns, at)])
    return [columns.position("visibility"), *unused] if "visibility" in columns.roles else unused


def _may_be_audience(columns: Columns, position: int) -> bool:
    """Tell whether a column may say who can see a post.

    Only some tweets answer a `to_user`. If every message has one, they may be private messages.
    """
    name, cells = columns.table.names[position], columns.table.sample[position]
    is_recipient = "text" in columns.roles and means(name, "to(user)?(id|name|address)?") and all(cells)
    return is_recipient or may_hold_audience(name)


def unknown_audiences(columns: Columns, cells: Cells) -> list[Doubt]:
    """Return a doubt if any row, however late in the file, has an audience that is not understood."""
    file, settings, unknown = columns.table.file, columns.table.settings, []
    for position in possible_audiences(columns):
        name = cells.column(position)
        is_list = file.group.types(cells.rows)[name].endswith("]")
        text = f"to_json({name})::VARCHAR" if is_list else f"{name}::VARCHAR"
        understood = [word.lower() for word in settings.no_value] + ["", "[]", "{}"]
        if position in columns.used_positions():
            understood += [*_YES, *_NOT_EVERYONE]
        first_unknown = (
            f"SELECT source_id FROM cells WHERE NOT {_is_public(columns, text, tuple(understood))}"
        )
        # Whoever lists the public values of a `visibility` column has said that the others are private.
        is_answered = settings.public_values and position in columns.used_positions()
        if not is_answered and file.ask(sql(first_unknown, cells=cells.rows), limit=1):
            unknown.append(columns.table.names[position])
    if not unknown:
        return []
    name = "to" if "to" in unknown else unknown[0]
    return [
        Doubt(
            f"{name} may say who can see each post, and not all of its values are known to mean everyone",
            f"To keep only the public rows, use --set columns.visibility={name}, and list any values other "
            "than `public` that mean everyone with --set columns.public_values=VALUE. If all rows are "
            f"public, use --set columns.ignore={','.join([*settings.ignore, *unknown])}",
            {"visibility": name},
        )
    ]


def _is_public(columns: Columns, text: str, words: tuple[str, ...]) -> str:
    """Return SQL that tells whether a cell is one of `words`, means everyone, or lists an item that does."""
    everyone = [*_EVERYONE, *(value.strip().lower() for value in columns.table.settings.public_values)]
    cell = f"lower(trim({text}))"
    # Only a flat list counts: a record such as {"public": false} holds the word without meaning it.
    items = f"list_transform(string_split({cell}[2:-2], ','), lambda item: trim(item, {_QUOTES}))"
    is_flat_list = f"prefix({cell}, '[') AND NOT contains({cell}, '{{')"
    return f"""({cell} IN ({", ".join(map(literal, [*words, *everyone]))})
        OR CASE WHEN {is_flat_list} THEN list_has_any({items}, [{", ".join(map(literal, everyone))}])
            ELSE false END)"""
