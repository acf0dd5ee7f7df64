"""Guess the role of each column, such as user or time, from its name."""

import re
from collections.abc import Sequence
from functools import lru_cache

from delicious_assets.settings.reading import ColumnSettings

SAVING_TIMES = (
    "savedat/saved/datesaved/saveddate/savedon/timeadded/dateadded/adddate/addedat/added/addedon/bookmarkedat"
)
LINK_LISTS = "expandedurls/expandedurl/urlsexpandedurl/entitiesurls/outlinks/urls/links"
HASHTAGS = "hashtags/hashtag/entitieshashtags"
# Each role lists normalized names in order of preference. `>` starts a worse tier, and `/` joins a group of
# equivalent names. If a table has names from two groups of one tier, only the user can choose between them.
_SYNONYMS = {
    "user": "user/userid/screenname/userscreenname/handle/acct/username/uid/login/usr/owneruserid"
    " > submitter/submittedby savedby poster/postedby/by tagger member/memberid account/accountid person"
    " > authorid/authorusername/authorhandle/author/creator owner/ownerid/ownerusername",
    "server": "instance/server/userinstance/accountinstance/instancename/homeserver",
    "bookmark": f"bookmark/bookmarkid > {LINK_LISTS} url href link uri bookmarkurl"
    " > item/itemid/resource/resourceid/urlid/address/page/website/document/documentid/docid/article"
    "/articleid/artistid/artist/movieid/product/productid/object/objectid"
    " > articleurl pageurl itemurl storyurl linkurl",
    "message": "messageid/tweetid/statusid/storyid/questionid/idstr/contentid/id/postid/shortid",
    "repost": "repostid/retweetid/retweetedid/retweetstatusid/retweetedstatusid/retweettweetid/reblogid"
    "/reblogofid/repostof",
    "reply": "replyid/replyto/inreplytoid/inreplytostatusid/inreplytotweetid",
    "mentions": "mentions",
    "site": "domainid/siteid",
    "media": "phashid/phash/mediaid/imageid/imagehash",
    "tags": f"tags/tag/taglist/tagnames/tagname/tagvalue/tagstring {HASHTAGS} keywords labels"
    " > categories/topics/keyword/label/tagid/hashtagid/category",
    "text": "text/fulltext/tweettext/tweet/message/content/caption/body",
    "time": f"postedat/followedat/taggedat/timestampshare time timestamp datetime {SAVING_TIMES}"
    " createdat/created/createdtime/datecreated/createdon/creationdate/createddate/createdutc/tweettime"
    " > date/posted/postdate/postingdate/dateposted/published/publishedat/pubdate/when/ts/dt/epoch/unixtime"
    "/datepublished/localtime/since/updated/updatedat",
    "zone": "timezone/tz/utcoffset/tzoffset",
    "title": "title/bookmarktitle/pagetitle",
    "private": "private/isprivate/protected/isprotected/userprotected/authorprotected",
    "shared": "shared/public/ispublic/isshared",
    "visibility": "visibility/privacy",
    "private_tags": "privatetags",
    "fan": "fan/fanid/follower/followerid/truster/trustor",
    "followed": "followed/followedid/followee/followeeid/following/followingid/follows/friend/friendid"
    "/contact/contactid/trustee",
    "weight": "sign/polarity/weight/rating/trust/value/score/vote",
    "direction": "direction/edgetype/type",
    "directed": "directed/isdirected",
}
SYNONYMS = {role: re.findall(r"\w+", names) for role, names in _SYNONYMS.items()}
PRIVACY_ROLES = ("private", "shared", "visibility", "private_tags")
_AUDIENCE = re.compile(
    r"to|cc|bto|bcc|scope|acls?|access(level|control|type)?|sharedwith|(visible|restricted)to|recipients?"
    r"|(post|share|link)?(audience|permission|sharing|visibility|privacy)s?"
    r"(level|status|settings?|scope|type|mode|read)?"
)
_ONE_TAG = {"tag", "tagname", "tagvalue", "keyword", "label", "tagid", "hashtagid", "category"}
_NUMBERED_TAG = re.compile(r"(?:hashtag|tag|keyword|label)s?\d+")
# These names count only in pairs, because each is too common to mean anything alone.
_EDGE_NAME_PAIRS = (
    "source/target sourceid/targetid src/dst from/to fromuser/touser fromid/toid fromnodeid/tonodeid "
    "sourceuser/targetuser node1/node2 user1/user2"
)


@lru_cache(maxsize=4096)
def normalize_name(name: str) -> str:
    """Return a column's name in lower case, without punctuation or a trailing remark such as `(UTC)`."""
    return re.sub(r"[\W_]+", "", re.sub(r"\([^()]*\)\s*$|[ _](ms|utc)$", "", name.casefold()))


def is_among(name: str, synonyms: str) -> bool:
    """Tell whether a column's normalized name is one of the slash-separated `synonyms`."""
    return normalize_name(name) in synonyms.split("/")


def may_hold_audience(name: str) -> bool:
    """Tell whether a column's name, or a step of its dotted path, suggests who may see each row."""
    return any(_AUDIENCE.fullmatch(normalize_name(step)) for step in name.split("."))


def format_names(names: Sequence[str]) -> str:
    """Join column names with commas for an error message, shortening long names and long lists."""
    return ", ".join(name[:40] for name in names[:40] if name) + ", ..." * (len(names) > 40)


def named_columns(settings: ColumnSettings) -> dict[str, str]:
    """Map each role that the settings assign to the column name that they give."""
    return {role: name for role, name in settings if (role in SYNONYMS or role == "tag") and name}


def position_of(name: str, names: Sequence[str]) -> int | None:
    """Return the position of a column by its exact name, or else ignoring case and punctuation, or None."""
    if name in names:
        return names.index(name)
    keys = [normalize_name(other) for other in names]
    return keys.index(normalize_name(name)) if normalize_name(name) and normalize_name(name) in keys else None


def named_roles(names: Sequence[str], settings: ColumnSettings) -> dict[str, int]:
    """Map each role that the settings assign to its column's position.

    Numbers apply only without a header.
    """
    is_numbered = all(map(str.isdigit, names))
    named = {
        role: name for role, name in named_columns(settings).items() if is_numbered or not name.isdigit()
    }
    return {
        role: position for role, name in named.items() if (position := position_of(name, names)) is not None
    }


def free_columns(names: Sequence[str], settings: ColumnSettings) -> dict[str, int]:
    """Map normalized names to positions, for columns that the settings neither assign nor ignore.

    Of two columns with the same normalized name, the first is kept.
    """
    taken, ignored = named_roles(names, settings).values(), set(map(normalize_name, settings.ignore))
    found = reversed([(normalize_name(name), position) for position, name in enumerate(names)])
    return {key: position for key, position in found if position not in taken and key not in ignored}


def find_roles(names: Sequence[str], settings: ColumnSettings) -> dict[str, int]:
    """Map each role to a column's position: as the settings assign it, or else by its best synonym."""
    roles, free = named_roles(names, settings), free_columns(names, settings)
    is_tagged = bool(roles.keys() & {"tag", "tags"})
    for role, synonyms in SYNONYMS.items():
        found = [key for key in synonyms if key in free]
        if role == "tags" and (numbered := numbered_tags(names)) and not {"tags", "hashtags"} & set(found):
            found = [normalize_name(names[position]) for position in numbered if position in free.values()]
        if found and role not in roles and not (role == "tags" and is_tagged):
            is_one_tag = role == "tags" and (found[0] in _ONE_TAG or _NUMBERED_TAG.fullmatch(found[0]))
            roles["tag" if is_one_tag else role] = free[found[0]]
    for fan, followed in (pair.split("/") for pair in _EDGE_NAME_PAIRS.split()):
        if fan in free and followed in free and not roles.keys() & {"fan", "followed"}:
            roles |= {"fan": free[fan], "followed": free[followed]}
    if "followers" in free or "followerscount" in free:  # In profiles, `following` is a count.
        roles.pop("followed", None)
    return roles


def numbered_tags(names: Sequence[str]) -> list[int]:
    """Return the positions of columns such as tag1, tag2 and tag3, after any plain `tag` beside them."""
    found = [position for position, name in enumerate(names) if _NUMBERED_TAG.fullmatch(normalize_name(name))]
    return [
        position for position, name in enumerate(names) if found and normalize_name(name) == "tag"
    ] + found


def competing_columns(role: str, name: str, free: dict[str, int]) -> list[int]:
    """Return the positions of the free columns whose names suit a role as well as `name` does."""
    for tier in _SYNONYMS["tags" if role == "tag" else role].split(">"):
        groups = [group.split("/") for group in tier.split()]
        if any(normalize_name(name) in group for group in groups):
            return [
                free[key]
                for group in groups
                if normalize_name(name) not in group
                for key in group
                if key in free
            ]
    return []


def detect_kind(names: Sequence[str], roles: dict[str, int]) -> str | None:
    """Return "posts" or "follows" according to the roles found, even if a column is missing, or else None."""
    found = {"tags" if role == "tag" else role for role in roles}
    if found >= {"fan", "followed"} and not found >= {"user", "bookmark"}:
        return "follows"
    if "user" in found and found & {"fan", "followed"} and not found & {"bookmark", "tags"}:
        return "follows"
    main = found & {"user", "bookmark", "tags", "time"}
    # Lists of users or of bookmarks have a time or a category too.
    is_posts = len(main) >= 3 or main in ({"user", "bookmark"}, {"bookmark", "time"}, {"user", "tags"})
    is_messages = found >= {"user", "time", "message"} and bool(found & {"text", "repost"})
    is_undated = found >= {"bookmark", "tags"} and "tags" in map(normalize_name, names)
    is_withdrawals = found - {"title"} in ({"bookmark", role} for role in PRIVACY_ROLES) and len(
        roles
    ) == len(names)
    return "posts" if is_posts or is_messages or is_undated or is_withdrawals else None
