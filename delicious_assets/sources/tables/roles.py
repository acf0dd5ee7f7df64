"""Which column holds what, judged by its name."""

import re
from collections.abc import Sequence
from functools import lru_cache

from delicious_assets.settings.reading import ColumnSettings

SAVING_TIMES = (
    "savedat/saved/datesaved/saveddate/savedon/timeadded/dateadded/adddate/addedat/added/addedon/bookmarkedat"
)
LINK_LISTS = "expandedurls/expandedurl/urlsexpandedurl/entitiesurls/outlinks/urls/links"
HASHTAGS = "hashtags/hashtag/entitieshashtags"
# Names without case, spaces or punctuation, in order of preference. Those joined by `/` are one thing, and a
# `>` steps down to worse names. Two things on one step are rivals, between which only the user can choose.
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
# Too common to mean anything alone.
_EDGES = (
    "source/target sourceid/targetid src/dst from/to fromuser/touser fromid/toid fromnodeid/tonodeid "
    "sourceuser/targetuser node1/node2 user1/user2"
)


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A header without case, punctuation or a remark such as `(UTC)`."""
    return re.sub(r"[\W_]+", "", re.sub(r"\([^()]*\)\s*$|[ _](ms|utc)$", "", name.casefold()))


def is_among(name: str, synonyms: str) -> bool:
    return plain(name) in synonyms.split("/")


def may_hold_audience(name: str) -> bool:
    """Tell whether a column's name, or a step of its dotted path, suggests who may see each row."""
    return any(_AUDIENCE.fullmatch(plain(step)) for step in name.split("."))


def listed(names: Sequence[str]) -> str:
    """A header, for a message."""
    return ", ".join(name[:40] for name in names[:40] if name) + ", ..." * (len(names) > 40)


def named_columns(settings: ColumnSettings) -> dict[str, str]:
    """By role, the column that the settings name for it."""
    return {role: name for role, name in settings if (role in SYNONYMS or role == "tag") and name}


def position_of(name: str, names: Sequence[str]) -> int | None:
    """Where a column stands. Case and punctuation count only between columns that differ in nothing else."""
    if name in names:
        return names.index(name)
    keys = [plain(other) for other in names]
    return keys.index(plain(name)) if plain(name) and plain(name) in keys else None


def named_roles(names: Sequence[str], settings: ColumnSettings) -> dict[str, int]:
    """The positions of the columns that the settings name. A number never names a cell of a header."""
    is_numbered = all(map(str.isdigit, names))
    named = {
        role: name for role, name in named_columns(settings).items() if is_numbered or not name.isdigit()
    }
    return {role: at for role, name in named.items() if (at := position_of(name, names)) is not None}


def free_columns(names: Sequence[str], settings: ColumnSettings) -> dict[str, int]:
    """By plain name, the columns that the settings neither name nor ignore. Of two alike, the first."""
    taken, ignored = named_roles(names, settings).values(), set(map(plain, settings.ignore))
    found = reversed([(plain(name), at) for at, name in enumerate(names)])
    return {key: at for key, at in found if at not in taken and key not in ignored}


def find_roles(names: Sequence[str], settings: ColumnSettings) -> dict[str, int]:
    """Each role's position. Columns that the settings name come first."""
    roles, free = named_roles(names, settings), free_columns(names, settings)
    is_tagged = bool(roles.keys() & {"tag", "tags"})
    for role, synonyms in SYNONYMS.items():
        found = [key for key in synonyms if key in free]
        if role == "tags" and (numbered := numbered_tags(names)) and not {"tags", "hashtags"} & set(found):
            found = [plain(names[at]) for at in numbered if at in free.values()]
        if found and role not in roles and not (role == "tags" and is_tagged):
            is_one_tag = role == "tags" and (found[0] in _ONE_TAG or _NUMBERED_TAG.fullmatch(found[0]))
            roles["tag" if is_one_tag else role] = free[found[0]]
    for fan, followed in (pair.split("/") for pair in _EDGES.split()):
        if fan in free and followed in free and not roles.keys() & {"fan", "followed"}:
            roles |= {"fan": free[fan], "followed": free[followed]}
    if "followers" in free or "followerscount" in free:  # Profiles, where `following` is a count.
        roles.pop("followed", None)
    return roles


def numbered_tags(names: Sequence[str]) -> list[int]:
    """The positions of columns such as tag1, tag2 and tag3, after any plain `tag`."""
    found = [at for at, name in enumerate(names) if _NUMBERED_TAG.fullmatch(plain(name))]
    return [at for at, name in enumerate(names) if found and plain(name) == "tag"] + found


def rivals(role: str, name: str, free: dict[str, int]) -> list[int]:
    """The columns that could fill a role as well as the one called `name`."""
    for step in _SYNONYMS["tags" if role == "tag" else role].split(">"):
        things = [thing.split("/") for thing in step.split()]
        if any(plain(name) in thing for thing in things):
            return [free[key] for thing in things if plain(name) not in thing for key in thing if key in free]
    return []


def kind_of(names: Sequence[str], roles: dict[str, int]) -> str | None:
    """Whether a header is meant for posts or for follows, even if it lacks a column."""
    found = {"tags" if role == "tag" else role for role in roles}
    if found >= {"fan", "followed"} and not found >= {"user", "bookmark"}:
        return "follows"
    if "user" in found and found & {"fan", "followed"} and not found & {"bookmark", "tags"}:
        return "follows"
    main = found & {"user", "bookmark", "tags", "time"}
    # Lists of users or of bookmarks have a time or a category too.
    is_posts = len(main) >= 3 or main in ({"user", "bookmark"}, {"bookmark", "time"}, {"user", "tags"})
    is_messages = found >= {"user", "time", "message"} and bool(found & {"text", "repost"})
    is_undated = found >= {"bookmark", "tags"} and "tags" in map(plain, names)
    is_withdrawals = found - {"title"} in ({"bookmark", role} for role in PRIVACY_ROLES) and len(
        roles
    ) == len(names)
    return "posts" if is_posts or is_messages or is_undated or is_withdrawals else None
