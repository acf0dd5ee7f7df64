"""Describe the tables that known programs write. A layout states only what names and cells cannot show."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from delicious_assets.settings.reading import ColumnSettings
from delicious_assets.sources.records import NO_QUESTION, Kind
from delicious_assets.sources.tables.names import normalize_name
from delicious_assets.sources.tables.paths import nested_paths, with_paths
from delicious_assets.sources.tables.roles import detect_kind, find_roles
from delicious_assets.sources.tables.values import links_in_html


@dataclass(frozen=True)
class Layout:
    """A layout says how to recognise one program's table, and which columns fill which roles."""

    format: str
    """This is the format's name, in which `{}` stands for the file type, such as CSV."""
    signature: str
    """A table must have these column names: `a|b` means either, and `!user` is a role that it must lack.

    The file type counts as a name, and so does `nested` if cells can hold records.
    """
    roles: Mapping[str, str] = field(default_factory=dict)
    """This maps a role to its columns, of which the first with a value counts.

    After ` => ` may come an SQL template, which refers to those columns as $1, $2 and so on. A role
    with no columns is never guessed.
    """
    kind: Kind | None = None
    separator: str | None = None
    is_personal: bool = False
    """It is one person's export, so an author column names an article's author, and ids are not messages."""
    hides_dotted_tags: bool = False
    has_global_ids: bool = False
    """A message's id is unique on its site, and other files refer to it by that id alone."""
    is_verbatim: bool = False
    """Its cells mean what they say: `NA` is a name, and `#maps` a tag."""
    is_ours: bool = False
    """This program exported the table."""
    refusal: str | None = None
    """If it is set, the table holds no posts, and this message says why."""

    def columns(self, role: str) -> list[str]:
        """Return the names of the columns that the layout lists for a role."""
        return self.roles[role].partition(" => ")[0].split()


def _app(format: str, signature: str, separator: str | None = None, **roles: str) -> Layout:
    """Build the layout of a bookmarking app's export of one person's posts."""
    return Layout(format, signature, roles, separator=separator, is_personal=True)


def _v1_api(site: str, signature: str, separator: str | None = " ") -> Layout:
    """Build the layout of posts from the v1 API that Delicious and Pinboard share.

    `.net` is a private tag on Pinboard and a common one on Delicious. In doubt, it is private.
    """
    roles = {"bookmark": "href", "time": "time", "tags": "tags tag"}
    roles["title"] = "title description => nullif(coalesce($1, $2), 'false')"
    options: dict[str, Any] = {"is_personal": True, "hides_dotted_tags": site == "Pinboard"}
    return Layout(f"{site} {{}}", f"href time {signature}", roles, separator=separator, **options)


def _messages(format: str, signature: str, *, has_global_ids: bool = True, **roles: str) -> Layout:
    """Build the layout of a table of social media messages, which is always read as posts."""
    return Layout(format, signature, roles, "posts", has_global_ids=has_global_ids)


_IS_API = "json description|shared|hash|!user"
_RETWEETED = "try(list_filter(json_extract($2, '$[*]')::JSON[], lambda t: (t ->> 'type') = 'retweeted')[1])"
_WITHOUT_X = r" => regexp_replace($1, '^x(\d+)$', '\1')"  # rtweet prefixes ids so that they stay text.
_REPLIED_TO = _RETWEETED.replace("retweeted", "replied_to")
_LINKS_OF_STATUS = f"coalesce({links_in_html('$1')}, {links_in_html('$2')}, $3)"
_MENTIONED = r"""to_json(list_transform(list_filter(try(json_extract($1, '$[*]')), lambda m: {}),
    lambda m: lower(regexp_replace(coalesce(m ->> 'url', m ->> 'href'), '{}', '\2@\1'))))::VARCHAR"""
_ADDRESS_OF_ACCOUNT = "^https?://([^/]+)/(?:.*/)?@?([^/@]+)/?$"
_HASHTAGS_OF_NOTE = """to_json(list_filter(try(json_extract($1, '$[*]')),
    lambda t: (t ->> 'type') = 'Hashtag'))::VARCHAR"""

GENERIC = Layout("Table ({})", "")
LAYOUTS = (
    Layout(
        "Exported posts ({})",
        "user_id bookmark tags posted_at month",
        {"time": "posted_at"},
        is_verbatim=True,
        is_ours=True,
    ),
    Layout(
        "Exported messages ({})",
        "message_id user_id posted_at month text links sites media bookmarks fingerprint",
        {"user": "user_id", "message": "message_id", "text": "text", "bookmark": "links", "tags": "tags"}
        | {
            "repost": "repost_of",
            "reply": "reply_to",
            "site": "sites",
            "media": "media",
            "mentions": "mentions",
        },
        "posts",
        is_ours=True,
    ),
    Layout("Exported follows ({})", "fan_id user_id followed_at !bookmark", is_verbatim=True, is_ours=True),
    Layout(
        "Titles ({})", "bookmark title url !time !user !tags", kind="titles", is_verbatim=True, is_ours=True
    ),
    Layout(
        "Accounts ({})",
        "user_id handle fans has_whole_list",
        {"user": "user_id", "handle": "handle", "fans": "fans", "whole": "has_whole_list"},
        kind="accounts",
        is_verbatim=True,
        is_ours=True,
    ),
    # Crawls store bookmarks in this layout.
    Layout("Table ({})", "parquet user bookmark title tags time private private_tags", is_verbatim=True),
    Layout("MovieLens", "userId movieId tag timestamp", is_verbatim=True),
    Layout("MovieLens", "movieId title genres !user", kind="titles", is_verbatim=True),
    Layout("", "userId movieId rating !tag !tags", refusal="holds MovieLens's ratings. Give its tags.csv"),
    Layout("", "inbox outbox preferredUsername", refusal="describes an account, and holds no posts"),
    Layout(
        "Mastodon follows ({})",
        "account_address show_boosts",
        {"fan": "Account_address => $owner", "followed": "Account_address => lower($1)"},
        "follows",
    ),
    _app("Pocket {}", "url tags time_added status", "|", time="time_added"),
    _app("Pocket {}", "given_url time_added", bookmark="given_url", title="resolved_title given_title"),
    _app("Diigo {}", "url tags created_at comments annotations", ",", time="created_at"),
    _app("Raindrop {}", "url tags created note excerpt", ",", time="created"),
    _app("Instapaper {}", "url selection folder timestamp", ","),
    _app("Readwise Reader {}", "url document_tags saved_date", ",", tags="document_tags"),
    _app("Zotero {}", "url item_type date_added", ";", tags="manual_tags", time="date_added"),
    _app("Omnivore {}", "url slug savedAt labels", bookmark="url", time="savedAt"),
    _app("wallabag {}", "url is_archived is_starred created_at", ",", bookmark="url", time="created_at"),
    _app(
        "wallabag {}",
        "title url content tags mime_type",
        ",",
        # The day comes first. The hour is on a twelve-hour clock, with nothing to show the half of the day.
        time=r"Creation_date => regexp_replace($1, '^(\d\d)/(\d\d)/(\d{4})', '\3-\2-\1')",
    ),
    _app("Goodreads {}", "book_id bookshelves date_added", ",", tags="Bookshelves", time="Date_Added"),
    _app("linkding {}", "url tag_names date_added", time="date_added"),
    _app("Karakeep {}", "nested createdAt tags content title|note !bookmark !user", bookmark="content.url"),
    _app("Linkwarden {}", "nested url collectionId createdAt", title="name", time="importDate createdAt"),
    _app("Firefox {}", "nested uri dateAdded guid|typeCode|type", ",", bookmark="uri"),
    _app("Chrome {}", "nested url date_added name type", title="name"),
    _v1_api("Pinboard", f"{_IS_API} toread"),
    _v1_api("Delicious", f"{_IS_API} private|!tags"),
    _v1_api("Pinboard", _IS_API),
    _v1_api("Pinboard", "shared toread", separator=None),
    Layout(
        "JSON feed",
        "u dt",
        {"user": "a => coalesce(nullif($1, ''), $owner)", "bookmark": "u", "title": "d", "tags": "t"},
        separator=" ",
        is_personal=True,
        hides_dotted_tags=True,
    ),
    Layout(
        "Delicious feed dump",
        "json|jsonlines author link updated",
        {"user": "author", "bookmark": "link", "time": "updated"},
        separator=" ",
        is_verbatim=True,
    ),
    _messages(
        "Twitter API v2 ({})",
        "id author_id|author.id created_at entities|entities.hashtags|referenced_tweets|conversation_id"
        "|edit_history_tweet_ids nested|!entities",
        user="author_id author.id",
        message="id",
        # A retweet's own text is cut short.
        bookmark="note_tweet.entities.urls entities.urls referenced_tweets"
        f" => coalesce(({_RETWEETED.replace('$2', '$3')} -> 'entities') ->> 'urls', $1, $2)",
        tags="entities.hashtags referenced_tweets note_tweet.entities.hashtags"
        f" => coalesce(({_RETWEETED} -> 'entities') ->> 'hashtags', $3, $1)",
        repost=f"referenced_tweets.retweeted.id referenced_tweets => coalesce($1, {_RETWEETED} ->> 'id')",
        reply=f"referenced_tweets.replied_to.id referenced_tweets => coalesce($1, {_REPLIED_TO} ->> 'id')",
    ),
    _messages(
        "Twitter API v1 ({})",
        "id|id_str created_at user|user.id entities|entities.hashtags nested|entities.hashtags",
        user="user.id_str user.id user.screen_name",
    ),
    _messages(
        "Mastodon ({})",
        "account|account.acct nested|account.acct created_at id|uri content|reblog|spoiler_text",
        user="account.acct account.url uri account.username account"
        " => coalesce(lower(if(contains($1, '@'), $1,"
        " coalesce($1, $4) || coalesce('@' || regexp_extract(coalesce($2, $3), '//([^/]+)', 1), ''))), $5)",
        message="uri url id",
        # A status with a picture has no card.
        bookmark=f"content reblog.content card.url => {_LINKS_OF_STATUS}",
        title="card.title",
        tags="reblog.tags tags",
        repost="reblog.uri reblog.url reblog.id",
        mentions="mentions => " + _MENTIONED.format("true", _ADDRESS_OF_ACCOUNT),
    ),
    _messages(
        "ActivityPub ({})",
        "nested actor object type published",
        user=rf"actor => lower(regexp_replace($1, '{_ADDRESS_OF_ACCOUNT}', '\2@\1'))",
        message="object.id id",
        time="published",
        bookmark=f"object.content object.href => coalesce({links_in_html('$1')}, $2)",
        tags=f"object.tag => {_HASHTAGS_OF_NOTE}",
        mentions="object.tag => " + _MENTIONED.format("(m ->> 'type') = 'Mention'", _ADDRESS_OF_ACCOUNT),
        repost="type object.id object => if($1 = 'Announce', coalesce($2, $3), NULL)",
        reply="object.inReplyTo",
        text="object.content",
        # With the public in `cc` alone, a post is unlisted. With no `to` at all, it is for nobody.
        visibility="to type => coalesce(nullif($1, ''), 'private')",
        unwanted="type => if($1 IN ('Create', 'Announce'), NULL, 'neither a post nor a repost')",
    ),
    _messages(
        "Hypothesis ({})",
        "uri user created permissions|permissions.read",
        has_global_ids=False,
        bookmark="uri",
        time="created",
        text="",
        title="document.title => if(json_valid($1) AND prefix($1, '['), try($1 ->> 0), $1)",
        visibility="permissions.read uri => if(contains($1, 'group:__world__'), 'public', 'private')",
    ),
    _messages(
        "rtweet ({})",
        "user_id status_id urls_expanded_url",
        user="user_id" + _WITHOUT_X,
        message="status_id" + _WITHOUT_X,
        repost="retweet_status_id" + _WITHOUT_X,
        reply="reply_to_status_id" + _WITHOUT_X,
        mentions="mentions_screen_name",
    ),
    # The first poster opened the topic.
    _messages(
        "Discourse ({})",
        "nested id title created_at posters",
        has_global_ids=False,
        user="posters.0.user_id",
        bookmark="featured_link",
    ),
    _messages("NodeXL ({})", "vertex1 vertex2 tweet", user="Vertex_1", message="Imported_ID"),
    Layout(
        "NodeXL ({})",
        "vertex1 vertex2 relationship",
        {
            "time": "Relationship_Date",
            "unwanted": "Relationship => if(lower($1) ~ '.*(follow|friend).*', NULL, 'not a follow')",
        },
    ),
    _messages(
        "Stack Exchange ({})",
        "Id OwnerUserId CreationDate Tags",
        has_global_ids=False,
        message="Id",
        text="",
        unwanted=f"PostTypeId => if($1 <> '1', '{NO_QUESTION}', NULL)",
    ),
)
X_ARCHIVE = Layout("X archive", "", {"user": ""}, "posts", has_global_ids=True)
"""The archive of one account, which its tweets do not name."""


def detect_layout(names: Sequence[str], saved_as: str, settings: ColumnSettings) -> Layout:
    """Return the first layout whose signature fits these column names, or GENERIC."""
    present = {*map(normalize_name, names), normalize_name(saved_as)} | (
        {"nested"} if is_nested(saved_as) else set()
    )
    return _first_fitting(frozenset(present), frozenset(find_roles(names, settings)))


@lru_cache(maxsize=256)
def _first_fitting(present: frozenset[str], roles: frozenset[str]) -> Layout:
    """Return the first layout whose signature fits a table with these normalized names and roles."""
    present_or_filled = present | roles

    def fits(term: str) -> bool:
        """Tell whether any alternative in one term of a signature holds."""
        return any(
            one[1:] not in present_or_filled if one[0] == "!" else normalize_name(one) in present
            for one in term.split("|")
        )

    return next((layout for layout in LAYOUTS if all(map(fits, layout.signature.split()))), GENERIC)


def is_nested(saved_as: str) -> bool:
    """Tell whether cells of this file type can hold lists and records."""
    return saved_as.startswith(("JSON", "Parquet", "XML"))


def column_names(
    keys: Sequence[str], records: Iterable[Any], saved_as: str, settings: ColumnSettings
) -> list[str]:
    """Return a nested table's keys, then the dotted paths that its layout names or its records have."""
    layout = detect_layout(keys, saved_as, settings)
    listed = [name for role in layout.roles for name in layout.columns(role)]
    is_fixed = layout.is_personal or layout.is_verbatim
    return with_paths(keys, [*listed, *nested_paths(() if is_fixed else records, settings)])


def header_score(names: Sequence[str], saved_as: str, settings: ColumnSettings) -> int:
    """Count the roles that these column names fill.

    The score is 0 if they are not a readable table's header.
    """
    if is_nested(saved_as):
        names = column_names(names, (), saved_as, settings)
    roles = find_roles(names, settings)
    if detect_kind(names, roles) or detect_layout(names, saved_as, settings) is not GENERIC:
        return max(len(roles), 1)
    return 0


def record_score(records: Sequence[Any], settings: ColumnSettings) -> int:
    """Return the `header_score` of some parsed JSON records, with their nested fields."""
    objects = [record for record in records if isinstance(record, dict)]
    keys = list({key: None for record in objects for key in record})
    return header_score(with_paths(keys, nested_paths(objects[:20], settings)), "JSON", settings)
