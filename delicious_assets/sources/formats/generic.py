"""Any table as posts, follows or titles, once its columns have their roles."""

import re

from delicious_assets.compute.engine import Query, literal, sql
from delicious_assets.sources import messages, tags
from delicious_assets.sources.formats import doubts, own_exports, privacy, requirements
from delicious_assets.sources.formats.columns import Columns
from delicious_assets.sources.records import NEGATIVE, NotData, Part
from delicious_assets.sources.tables import values
from delicious_assets.sources.tables.layouts import Layout, layout_of
from delicious_assets.sources.tables.roles import HASHTAGS, LINK_LISTS, is_among, plain
from delicious_assets.sources.tables.table import SourceTable

_IDS = ("message", "repost")
# A bare sign, or a number as programs and accountants write it.
_BELOW_ZERO = r"^[-−]$|^[-−(][0.,]*[1-9]|[1-9][\d.,]*-$"
_MORE_LINKS = "CASE WHEN len(links) > 1 THEN links[2:] END"
_ABOUT_TWEETS, _TWEET_ID = re.compile("tweet|statusid|idstr"), re.compile(r"\d{15,19}")
_PEOPLE = ("user", "fan", "followed")


def read(table: SourceTable, layout: Layout | None = None) -> list[Part]:
    """The parts of a table; none if its columns are not those of posts, follows or titles."""
    layout = layout or layout_of(table.names, table.saved_as, table.settings)
    if layout.refusal:
        raise NotData(layout.refusal)
    columns = Columns.of(table, layout)
    if columns is None:
        return []
    columns = requirements.met(columns)
    doubts.refuse(columns)
    if table.file.options.pseudonym_key:
        columns = columns.with_handle()
    cells = table.read(columns.positions() | set(privacy.possible_audiences(columns)))
    privacy.refuse_unknown_audiences(columns, cells.rows)
    rows = columns.by_role(cells)
    if columns.kind != "accounts":
        rows = {"posts": _posts, "follows": _follows, "titles": _titles}[columns.kind](columns, rows)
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
        roles=columns.described(),
        ignored=tuple(table.names[at] for at in columns.unused()),
        is_verbatim=layout.is_verbatim,
    )
    return own_exports.completed(part) if layout.is_ours and part.kind == "posts" else [part]


def _with_ids(columns: Columns, rows: Query) -> Query:
    if columns.layout.is_verbatim and not columns.layout.is_ours:
        return rows
    ids = {role: values.person(f'"{role}"') for role in _PEOPLE if role in columns.roles}
    return _with(rows, **ids, **{role: values.whole(role) for role in _IDS if role in columns.roles})


def _with_links(columns: Columns, rows: Query) -> Query:
    """The first link as `bookmark`, and any others as `more_links`."""
    if "bookmark" not in columns.roles:
        return _with(rows, bookmark="NULL::VARCHAR", more_links="NULL::VARCHAR[]")
    if columns.layout.is_verbatim or columns.layout.is_personal:
        return _with(rows, more_links="NULL::VARCHAR[]")
    is_plural = is_among(columns.name("bookmark"), LINK_LISTS) or bool(columns.template("bookmark"))
    return _with(
        _with(rows, links=values.links("bookmark", is_plural=is_plural)),
        bookmark=f"CASE WHEN links IS NULL THEN {values.whole('bookmark')} ELSE links[1] END",
        more_links=_MORE_LINKS,
    )


def _posts(columns: Columns, rows: Query) -> Query:
    roles = columns.roles
    owner = {} if "user" in roles else {"user": literal(columns.table.file.owner)}
    rows = _with(rows, **owner, **_tags(columns, rows), **_time(columns))
    rows = _with_links(columns, _with_ids(columns, rows))
    if "server" in roles:
        rows = _with(rows, user=values.at_server('"user"', "server"))
    if "message" in roles:
        has_tweets = _may_link_to_own_tweets(columns)
        own = values.message("message", None if _has_unique_ids(columns, rows, has_tweets) else '"user"')
        if has_tweets:
            rows = _without_own_address(rows)
        rows = _with(rows, bookmark=f"coalesce({tags.trimmed('bookmark')}, {own})")
    changed = {"title": "if(more_links IS NULL, title, NULL)"} if "title" in roles else {}
    if "unwanted" in roles:
        changed["fault"] = "coalesce(fault, unwanted)"
    if "repost" in roles:
        # Tables of whole numbers write 0 or -1 for no repost.
        is_repost = "trim(repost) NOT IN ('', '0', '-1')"
        changed["bookmark"] = f"if({is_repost}, {values.message('repost', None)}, bookmark)"
        changed["more_links"] = f"if({is_repost}, NULL, more_links)"
    return _with(rows, **changed, is_private=privacy.is_private(columns))


def _may_link_to_own_tweets(columns: Columns) -> bool:
    """Judge by the header and the first rows, so that a dump of bookmarks with ids is not read twice."""
    table = columns.table
    return "bookmark" in columns.roles and (
        columns.layout.format.startswith("Twitter")
        or any(_ABOUT_TWEETS.search(plain(name)) for name in table.names)
        or table.share(columns.at("message"), _TWEET_ID.fullmatch) > 0
    )


def _without_own_address(rows: Query) -> Query:
    """A truncated tweet ends in a link to itself, which is no link that its author shared."""
    is_other = f"{messages.tweet_id('link')} IS DISTINCT FROM coalesce(trim(message), '')"
    links = f"list_filter(list_concat([bookmark], more_links), lambda link: {is_other})"
    return _with(_with(rows, links=links), bookmark="links[1]", more_links=_MORE_LINKS)


def _has_unique_ids(columns: Columns, rows: Query, has_tweets: bool) -> bool:
    """A repost or a link names a message by its id alone. In a file that has such, ids should be unique."""
    if "repost" not in columns.roles and "repost" not in columns.layout.roles:
        linked = f"""SELECT 1 FROM (SELECT unnest(list_concat([bookmark], more_links)) AS link FROM rows)
            SEMI JOIN rows ON trim(message) = {messages.tweet_id("link")} LIMIT 1"""
        if not has_tweets or sql(linked, rows=rows).pl().is_empty():
            return False
    shared = """SELECT count(*) FROM (
        SELECT message FROM rows WHERE message IS NOT NULL GROUP BY ALL HAVING min("user") <> max("user"))"""
    return not sql(shared, rows=rows).value()


def _tags(columns: Columns, rows: Query) -> dict[str, str]:
    layout, types = columns.layout, rows.types()
    found = {}
    for role in columns.roles.keys() & {"tags", "private_tags"}:
        if types[role].endswith("]"):
            found[role] = role
        elif is_among(columns.name(role), HASHTAGS) and not columns.table.settings.tag_separator:
            found[role] = tags.split_hashtags(role)
        else:
            separator = layout.separator or columns.table.settings.tag_separator
            # On Delicious and Pinboard, a quotation mark is part of a tag.
            found[role] = tags.split_as_written(rows, role, separator, has_phrases=layout.separator != " ")
    if "text" in columns.roles:
        found["tags"] = tags.hashtags_in("text")
    if "tag" in columns.roles:
        is_list = types["tag"].endswith("]")
        if "tags" in found:
            found["tags"] = f"list_concat({found['tags']}, {'tag' if is_list else '[tag]'})"
        elif is_list or not layout.is_verbatim:
            found["tags"] = "tag" if is_list else tags.several("tag")
        is_id = plain(columns.name("tag")).endswith("id")
        found["tag"] = "NULL::VARCHAR" if is_list else values.whole("tag") if is_id else "tag"
    return found | tags.without_dotted(found["tags"]) if layout.hides_dotted_tags and found else found


def _time(columns: Columns) -> dict[str, str]:
    """A `time` column that holds only the time of day is joined to the `date` column."""
    found = {"zone": tags.trimmed("zone")} if "zone" in columns.roles else {}
    if "date" in columns.roles:
        is_clock = "coalesce(regexp_matches(time::VARCHAR, '^\\s*(\\d\\d?:|$)'), true)"
        found["time"] = f"if({is_clock}, concat_ws(' ', date, time), time::VARCHAR)"
    return found


def _follows(columns: Columns, rows: Query) -> Query:
    roles = columns.roles
    fan, followed = (role if role in roles else "user" for role in ("fan", "followed"))
    faults = ["fault"]
    # Files joined end to end repeat their header. Among posts, its time gives it away.
    if not columns.name(fan).isdigit():
        is_header = " AND ".join(f'"{role}" = {literal(columns.name(role))}' for role in (fan, followed))
        faults.append(f"if({is_header}, 'repeats the header', NULL)")
    if "weight" in roles:
        faults.append(f"if(regexp_matches(trim(weight), '{_BELOW_ZERO}'), '{NEGATIVE}', NULL)")
    both_ways = {"direction": "('undirected', 'mutual')", "directed": "('false', '0', 'no')"}
    is_mutual = [f"lower(trim({role})) IN {words}" for role, words in both_ways.items() if role in roles]
    return _with(
        _with_ids(columns, rows),
        user=f'"{fan}"',
        followed=f'"{followed}"',
        fault=f"coalesce({', '.join(faults)})",
        is_mutual=" OR ".join(is_mutual) or "false",
        **_time(columns),
    )


def _titles(columns: Columns, rows: Query) -> Query:
    url = "url" if "url" in columns.roles else "NULL::VARCHAR"
    return sql(f"SELECT bookmark, title, {url} AS url FROM rows WHERE bookmark IS NOT NULL", rows=rows)


def _with(rows: Query, **columns: str) -> Query:
    """The rows with some columns added or replaced, each computed from the old ones."""
    if not columns:
        return rows
    kept = f"COLUMNS(lambda name: name NOT IN {[*columns]})"
    added = ", ".join(f'{value} AS "{name}"' for name, value in columns.items())
    return sql(f"SELECT {kept}, {added} FROM rows", rows=rows)
