"""Build SQL that replaces user names, and addresses that reveal them, with keyed hashes."""

from delicious_assets.compute.engine import Query, sql
from delicious_assets.compute.keyed_hashes import pseudonym_sql
from delicious_assets.sources import messages
from delicious_assets.sources.records import MESSAGE

_HIDDEN_ADDRESS = "hidden:"
# A shorter name, such as `ann` in `planning`, is too often part of another word.
_LONG_NAME = 5


def revealing_bookmarks(saved: Query, key: str) -> Query:
    """Return the `alias` of each address that would tell who one of its posters is.

    saved: each row's source_id, user_id, handle and bookmark.
    """
    is_revealing = " OR ".join(
        [_names_poster("bookmark"), _is_on_own_server("bookmark"), messages.may_be_message_url("bookmark")]
    )
    return sql(
        f"""SELECT DISTINCT source_id, {_alias_sql(key)} AS alias FROM saved
            WHERE CASE WHEN NOT prefix(bookmark, '{MESSAGE}') THEN {is_revealing} END""",
        saved=saved,
    )


def hide_posts(posts: Query, key: str, revealing: Query) -> Query:
    """Replace users, messages and the `revealing` bookmarks with pseudonyms.

    Each row gains the `alias` that its bookmark has when hidden, since another source may hide it later.
    """
    return sql(
        f"""
        SELECT posts.* REPLACE (
            {pseudonym_sql("user_id", key)} AS user_id,
            if(prefix(bookmark, '{MESSAGE}'), posts.alias, coalesce(revealing.alias, bookmark)) AS bookmark
        ) FROM (SELECT *, {_alias_sql(key)} AS alias FROM posts) AS posts
        LEFT JOIN revealing ON posts.alias = revealing.alias AND posts.source_id = revealing.source_id
        """,
        posts=posts,
        revealing=revealing,
    )


def hide_tags(posts: Query, key: str) -> Query:
    """Replace the names in `for:` and `via:` tags, and tags that are the poster's own URL, with pseudonyms.

    The posts must still have their users' real names.
    """
    is_own_address = f"CASE WHEN contains(t, '://') THEN {_contains_name('t', 'user_id')} END"
    tag = f"""CASE WHEN regexp_matches(t, '^(for|via):.') THEN t[:4] || {pseudonym_sql("t[5:]", key)}
        WHEN {is_own_address} THEN '{_HIDDEN_ADDRESS}' || {pseudonym_sql("t", key)} ELSE t END"""
    hidden = f"list_sort(list_transform(tags, lambda t: {tag})) AS tags"
    return sql(f"SELECT * REPLACE ({hidden}) FROM posts", posts=posts)


def hide_site(rows: Query) -> Query:
    """Blank each row's `site` if it names the row's user. The rows must still have real names."""
    return sql(f"SELECT * REPLACE (if({_names_poster('site')}, NULL, site) AS site) FROM rows", rows=rows)


def hide_follows(follows: Query, key: str) -> Query:
    """Replace both users of each follow with their pseudonyms."""
    hidden = f"{pseudonym_sql('fan_id', key)} AS fan_id, {pseudonym_sql('user_id', key)} AS user_id"
    return sql(f"SELECT * REPLACE ({hidden}) FROM follows", follows=follows)


def hide_accounts(accounts: Query, key: str) -> Query:
    """Replace each account's user with a pseudonym, and blank its handle."""
    hidden = f"{pseudonym_sql('user_id', key)} AS user_id, NULL::VARCHAR AS handle"
    return sql(f"SELECT * REPLACE ({hidden}) FROM accounts", accounts=accounts)


def hide_titles(titles: Query, saved: Query, key: str, revealing: Query) -> Query:
    """Drop the titles of hidden bookmarks, and any other title or `url` that is a revealing address.

    A bookmark that is an id has its address only here, and a tracking parameter may hold a name.
    """
    is_revealing = f"""{_names_poster("url")} OR {messages.may_be_message_url("url")}
        OR CASE WHEN contains(title, '://') THEN {_names_poster("title")} END"""
    # A title that a list gave has no user, so it is tested against everyone who posted its bookmark.
    kept = sql(
        f"""WITH listed AS (SELECT source_id, bookmark, url, title FROM titles WHERE user_id IS NULL),
            named AS (SELECT bookmark FROM listed JOIN saved USING (bookmark) WHERE {is_revealing})
            SELECT user_id, source_id, bookmark, url, title FROM titles
            WHERE user_id IS NOT NULL AND ({is_revealing}) IS NOT true
            UNION ALL SELECT NULL, * FROM listed ANTI JOIN named USING (bookmark)""",
        titles=titles,
        saved=saved,
    )
    return sql("FROM titles WHERE bookmark <> alias", titles=hide_posts(kept, key, revealing))


def _alias_sql(key: str) -> str:
    """Return SQL for the pseudonym that a row's bookmark has when it is hidden."""
    kind = f"if(prefix(bookmark, '{MESSAGE}'), '{MESSAGE}', '{_HIDDEN_ADDRESS}')"
    return f"{kind} || {pseudonym_sql('bookmark', key)}"


def _names_poster(address: str) -> str:
    """Return SQL that tells whether an address contains the row's `user_id` or `handle`."""
    by_id, by_handle = (_contains_name(address, column) for column in ("user_id", "handle"))
    return f"""CASE WHEN contains({address}, '/') OR contains({address}, '.')
        THEN {by_id} OR CASE WHEN handle IS NOT NULL THEN {by_handle} END END"""


def _contains_name(address: str, user: str) -> str:
    """Return SQL that tells whether an address contains a user's name.

    The comparison ignores case, punctuation, percent-encoding and the user's server.
    """
    name = f"regexp_extract(lower({user}), '^(?:acct:|https?://(?:[^/]+/)*)?[@~]?([^@/]+)', 1)"
    decoded = f"lower(coalesce(try(url_decode({address})), {address}))"
    # Finding words is slow, so it is left to the few addresses that could hold the name.
    squashed = f"replace(replace(replace(lower({address}), '-', ''), '_', ''), '.', '')"
    start = rf"lower(regexp_extract({user}, '^[\pL\pN]*'))"
    may_match = f"contains({squashed}, {start}) OR contains({address}, '%') OR contains({user}, ':')"
    # A small number is in many addresses by chance, so it counts only after the word `user`.
    return f"""CASE WHEN {may_match} THEN list_transform(
        [{{'name': trim({_to_words(name)}), 'text': ' ' || {_to_words(decoded)} || ' '}}],
        lambda w: CASE
            WHEN w.name = '' THEN false
            WHEN length(w.name) <= {_LONG_NAME} AND try_cast(w.name AS INTEGER) IS NOT NULL
                THEN contains(replace(w.text, ' users ', ' user '), ' user ' || w.name || ' ')
            WHEN length(w.name) < {_LONG_NAME} THEN contains(w.text, ' ' || w.name || ' ')
            ELSE contains(replace(w.text, ' ', ''), replace(w.name, ' ', '')) END)[1] END"""


def _to_words(text: str) -> str:
    """Return SQL that replaces each run of characters other than letters and digits with a space."""
    return rf"regexp_replace({text}, '[^\pL\pN]+', ' ', 'g')"


def _is_on_own_server(address: str) -> str:
    """Return SQL that tells whether an address is on the poster's own server and has a digit in its path.

    A crawl stores a status that has no link under its own address, in whatever form its server uses.
    """
    host, server = f"lower(split_part({address}, '/', 3))", "lower(split_part(user_id[2:], '@', 2))"
    has_id = rf"regexp_matches({address}, '//.*/.*\d')"
    return f"CASE WHEN contains(user_id, '@') THEN suffix('.' || {host}, '.' || {server}) AND {has_id} END"
