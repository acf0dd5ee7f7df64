"""Convert any table into posts, follows, titles or accounts, according to the roles of its columns."""

from delicious_assets.compute.engine import Query, literal, sql, with_columns
from delicious_assets.sources import tags
from delicious_assets.sources.file_groups import of_sources
from delicious_assets.sources.formats import (
    ambiguity,
    message_rows,
    own_exports,
    privacy,
    refusals,
    requirements,
)
from delicious_assets.sources.formats.columns import Columns
from delicious_assets.sources.records import NEGATIVE, NotData, Part
from delicious_assets.sources.tables import values
from delicious_assets.sources.tables.layouts import Layout, detect_layout
from delicious_assets.sources.tables.names import normalize_name
from delicious_assets.sources.tables.roles import HASHTAGS, LINK_LISTS, means
from delicious_assets.sources.tables.table import SourceTable

_MESSAGE_ROLES = ("message", "repost", "reply", "site", "media")
# This matches a bare minus sign, or a negative number written as -1, (1) or 1-.
_BELOW_ZERO = r"^[-−]$|^[-−(][0.,]*[1-9]|[1-9][\d.,]*-$"
_USER_ROLES = ("user", "fan", "followed")


def read(table: SourceTable, layout: Layout | None = None) -> list[Part]:
    """Read a table into parts, detecting its layout unless one is given. An unrecognised table gives none."""
    layout = layout or detect_layout(table.names, table.saved_as, table.settings)
    if layout.refusal:
        raise NotData(layout.refusal)
    columns = Columns.assign(table, layout)
    if columns is None:
        return []
    columns = requirements.without_article_author(columns)
    if requirements.missing_roles(columns) or any(ambiguity.find_doubts(columns)):
        raise refusals.explain(columns)
    if table.file.options.pseudonym_key:
        columns = columns.with_every_handle()
    cells = table.read(columns.used_positions() | set(privacy.possible_audiences(columns)))
    if privacy.unknown_audiences(columns, cells):
        raise refusals.explain(columns)
    rows = columns.select_roles(cells)
    if layout.is_ours or columns.kind in ("titles", "accounts"):  # These are read without their source_id.
        rows = of_sources(rows, [table.file.source_id])
    if columns.kind != "accounts":
        rows = {"posts": _to_posts, "follows": _to_follows, "titles": _to_titles}[columns.kind](columns, rows)
    part = Part(
        layout.format.format(table.saved_as),
        columns.kind,
        rows,
        cells.count,
        member=" / ".join(filter(None, [table.file.member, table.sheet])) or None,
        is_named_after_file=columns.needs_owner and not table.settings.user_name,
        first_row=cells.first_row,
        columns=tuple(table.names),
        cut_row=cells.cut_row,
        roles=columns.names_by_role(),
        ignored=tuple(table.names[position] for position in columns.outermost(columns.unused_positions())),
        is_verbatim=layout.is_verbatim,
        is_messages=columns.kind == "posts" and message_rows.holds_messages(columns),
    )
    return own_exports.restore_zone_and_urls(part) if layout.is_ours and part.kind == "posts" else [part]


def _normalize_ids(columns: Columns, rows: Query) -> Query:
    """Normalize the ids of users and messages, such as 2.0 or a JSON record, unless they are verbatim."""
    if columns.layout.is_verbatim and not columns.layout.is_ours:
        return rows
    ids = {role: values.user_id(f'"{role}"') for role in _USER_ROLES if role in columns.roles}
    return with_columns(
        rows, **ids, **{role: values.integer_id(role) for role in _MESSAGE_ROLES if role in columns.roles}
    )


def _split_links(columns: Columns, rows: Query) -> Query:
    """Split each row's links into the first, as `bookmark`, and any others, as `more_links`."""
    if "bookmark" not in columns.roles:
        return with_columns(rows, bookmark="NULL::VARCHAR", more_links="NULL::VARCHAR[]")
    if columns.layout.is_verbatim or columns.layout.is_personal:
        return with_columns(rows, more_links="NULL::VARCHAR[]")
    is_plural = means(columns.name("bookmark"), f".*({LINK_LISTS})") or bool(
        columns.templates.get("bookmark")
    )
    return with_columns(
        with_columns(rows, links=values.split_links("bookmark", is_plural=is_plural)),
        bookmark=f"CASE WHEN links IS NULL THEN {values.integer_id('bookmark')} ELSE links[1] END",
        more_links=message_rows.MORE_LINKS,
    )


def _to_posts(columns: Columns, rows: Query) -> Query:
    """Convert rows that are named by role into the columns of a part of posts."""
    roles = columns.roles
    owner = {} if "user" in roles else {"user": literal(columns.table.file.owner)}
    rows = with_columns(rows, **owner, **_tag_expressions(columns, rows), **_time_expressions(columns))
    rows = _split_links(columns, _normalize_ids(columns, rows))
    if "server" in roles:
        rows = with_columns(rows, user=values.with_server('"user"', "server"))
    if "message" in roles or message_rows.holds_messages(columns):
        rows = message_rows.with_message_columns(columns, rows)
    changed = {"title": "if(more_links IS NULL, title, NULL)"} if "title" in roles else {}
    if "unwanted" in roles:
        changed["fault"] = "coalesce(fault, unwanted)"
    return with_columns(rows, **changed, is_private=privacy.is_private_sql(columns))


def _tag_expressions(columns: Columns, rows: Query) -> dict[str, str]:
    """Return SQL, by column name, for whichever of `tag`, `tags` and `private_tags` the table supplies."""
    layout, types = columns.layout, columns.table.file.group.types(rows)
    expressions = {}
    for role in columns.roles.keys() & {"tags", "private_tags"}:
        if types[role].endswith("]"):
            expressions[role] = role
        elif means(columns.name(role), f".*{HASHTAGS}") and not columns.table.settings.tag_separator:
            expressions[role] = tags.split_hashtags(role)
        else:
            separator = layout.separator or columns.table.settings.tag_separator
            # On Delicious and Pinboard, a quotation mark is part of a tag.
            expressions[role] = tags.split_column(
                columns.table.file, rows, role, separator, has_phrases=layout.separator != " "
            )
    if "tag" in columns.roles:
        is_list = types["tag"].endswith("]")
        if "tags" in expressions:
            expressions["tags"] = f"list_concat({expressions['tags']}, {'tag' if is_list else '[tag]'})"
        elif is_list or not layout.is_verbatim:
            expressions["tags"] = "tag" if is_list else tags.split_if_list("tag")
        is_id = normalize_name(columns.name("tag")).endswith("id")
        expressions["tag"] = "NULL::VARCHAR" if is_list else values.integer_id("tag") if is_id else "tag"
    return (
        expressions | tags.separate_dotted(expressions["tags"])
        if layout.hides_dotted_tags and expressions
        else expressions
    )


def _time_expressions(columns: Columns) -> dict[str, str]:
    """Return SQL, by column name, that trims `zone` and joins a `date` column to a time of day in `time`."""
    expressions = {"zone": tags.trimmed("zone")} if "zone" in columns.roles else {}
    if "date" in columns.roles:
        is_clock = "coalesce(regexp_matches(time::VARCHAR, '^\\s*(\\d\\d?:|$)'), true)"
        expressions["time"] = f"if({is_clock}, concat_ws(' ', date, time), time::VARCHAR)"
    return expressions


def _to_follows(columns: Columns, rows: Query) -> Query:
    """Convert rows named by role into follows, marking negative edges and repeated headers as faults."""
    roles = columns.roles
    fan, followed = (role if role in roles else "user" for role in ("fan", "followed"))
    faults = ["fault", "unwanted"] if "unwanted" in roles else ["fault"]
    # Files joined end to end repeat their header. In posts, its unreadable time already rejects it.
    if not columns.name(fan).isdigit():
        is_header = " AND ".join(f'"{role}" = {literal(columns.name(role))}' for role in (fan, followed))
        faults.append(f"if({is_header}, 'repeats the header', NULL)")
    if "weight" in roles:
        faults.append(f"if(regexp_matches(trim(weight), '{_BELOW_ZERO}'), '{NEGATIVE}', NULL)")
    both_ways = {"direction": "('undirected', 'mutual')", "directed": "('false', '0', 'no')"}
    is_mutual = [f"lower(trim({role})) IN {words}" for role, words in both_ways.items() if role in roles]
    return with_columns(
        _normalize_ids(columns, rows),
        user=f'"{fan}"',
        followed=f'"{followed}"',
        fault=f"coalesce({', '.join(faults)})",
        is_mutual=" OR ".join(is_mutual) or "false",
        **_time_expressions(columns),
    )


def _to_titles(columns: Columns, rows: Query) -> Query:
    """Select the bookmark, title and url of the rows that have a bookmark."""
    url = "url" if "url" in columns.roles else "NULL::VARCHAR"
    return sql(f"SELECT bookmark, title, {url} AS url FROM rows WHERE bookmark IS NOT NULL", rows=rows)
