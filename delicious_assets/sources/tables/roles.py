"""List the roles, such as user or time, that each column's name suggests. Its cells are judged elsewhere."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from delicious_assets.settings.reading import ColumnSettings
from delicious_assets.sources.tables.names import meaning, normalize_name, position_of

# Each pattern below matches the `meaning` of a name, so it has no spaces or punctuation between words.
_ID = "(?:idstr|restid|did|pk|id|uid)"
_HANDLE = "(?:screenname|handle|acct|username|uniqueid|login)"
_NAME = "(?:name|displayname|fullname|nickname|realname|title)"
_AT = "(?:at|on|date|time|datetime|timestamp|ts)?(?:utc|gmt|unix|epoch|i|local)?"
_UTC = "(?:utc|gmt)?"
_LINK = "(?:url|link)s?"
_ORIGINAL = "(?:re(?:tweet|post|blog)(?:ed)?|reweet|rt)(?:status|tweet|post|of)?"
SAVING_TIMES = (
    "savedat|saved|datesaved|saveddate|savedon|timeadded|dateadded|adddate|added(?:at|on)?|bookmarkedat"
)
EXPANDED_LINKS = (
    f"(?:urls?)?(?:expanded|final|unwound|resolved|unshortened){_LINK}|{_LINK}(?:expanded|followed)"
)
LINK_LISTS = f"{EXPANDED_LINKS}|(?:out|external|embedded|extracted|shared)?(?:urls|links)"
HASHTAGS = "(?:extracted|all|caption)?hashtags?(?:names?|list|text|used|tag)?"
WEAK_TAGS = "categories|topics|keywords?|labels?|category"
ACCOUNT_ID = f".*(?<!unique){_ID}|id(?:user|member)"
HANDLE = f".*{_HANDLE}"


def _account(subject: str) -> str:
    """Return the patterns for an account's id, its handle and its bare name, best first."""
    return f"{subject}(?:user|channel)?{_ID},{subject}(?:user)?{_HANDLE},{subject}"


# Each role lists patterns in order of preference. `>` starts a worse tier, and a comma joins a group of
# equivalent names. If a table has names from two groups of one tier, only the user can choose between them.
# The tiers after `+` count only in a table that has a column of text.
_PATTERNS = {
    "user": f"user,user(?:idstr|restid),user{_ID}|iduser,(?:user)?screenname,(?:user)?{_HANDLE}"
    ",uid|usr|owneruserid"
    " > submitter(?:user)?|submittedby savedby posterid,poster|postedby|by tagger"
    f" member(?:id)?|idmember speaker account,account{_ID},account{_HANDLE} person"
    f" > {_account('(?:author|creator)')} {_account('owner')}"
    f" + {_account('(?:sender|from)')},fromiduserid,fromusername"
    " > did|repo,autor|auteur|usuario|benutzer|nutzer"
    f" > (?:user|author|creator|owner|sender|from|account|poster){_NAME},displayname|nickname"
    f" > {_account('(?:actor|profile)')},profilename"
    f" > facebookid,{_account('(?:channel|page)')},peeridchannelid,(?:channel|page){_NAME} > name",
    "server": "instance|server|userinstance|accountinstance|instancename|homeserver",
    "bookmark": f"bookmark,bookmarkid > {EXPANDED_LINKS},{LINK_LISTS} url href link uri bookmarkurl"
    " > (?:item|resource|document|article|artist|product|object)(?:id)?|(?:url|doc|movie|book)id"
    "|address|page|website"
    " > articleurl pageurl itemurl storyurl linkurl"
    " + (?:link|external|embed|embedexternal|card|shared|attachment|linkattachment)(?:url|link|uri)",
    "message": "messageid,tweetid,statusid,storyid,questionid,idstr,contentid,restid,id,postid,shortid"
    " + (?:comment|reply|review|msg|toot|submission|video|aweme|media|note|object)id,idmsg|pk,shortcode|cid",
    "repost": f"{_ORIGINAL}(?:idstr|restid),{_ORIGINAL}(?:id|uri),repostof|referencedtweetsretweetedid",
    "reference": "(?:retweetorquote|sourcetweet|referencedtweets?|referencedstatus)id",
    "reference_type": "(?:sourcetweet|referencedtweets?|referencedstatus|reference)type,tweettype",
    "reply": "(?:in)?reply(?:to)?(?:status|tweet|message|msg|post)?(?:idstr|id|uri)|replytoreplytomsgid"
    "|referencedtweetsrepliedtoid|replyparent(?:uri)?|(?:in)?replyto"
    ",parent(?:comment|post|message)?(?:id|uri)",
    "tags": f"tags,tag,tag(?:list|names?|value|string)|tagsname {HASHTAGS} keywords labels"
    " > challenges(?:title)?,categories,topics,keyword,label,tagid,hashtagid,category",
    "text": "fulltext,(?:tweet|raw)(?:text|content),selftext,text(?:raw|content)?,textdisplay"
    ",tweet|toot|skeet,message|msg,raw,cooked,content(?:text|html|rendered)?|renderedcontent"
    ",body(?:text|markdown|html)?,(?:edgemediato)?caption(?:text)?,review|pagetext,texto|texte"
    " > desc,comment,post|status,description,(?:clean|cleaned|processed)(?:text|tweet)",
    "time": f"postedat,followedat,taggedat,timestampshare time{_UTC} timestamp{_UTC} datetime{_UTC}"
    f" {SAVING_TIMES} (?:created?|creation){_AT},(?:date|time|timestamp)created"
    f" > (?:taken(?:at)?|posted|posting|sent|publish(?:ed)?|publication|pub|upload(?:ed)?|submitted){_AT}"
    ",(?:date|time)(?:posted|published|sent),(?:date|utc)?(?:unix|epoch)(?:time|timestamp)?"
    f",(?:utc|local)(?:date|time|datetime|timestamp),date{_UTC}|when|ts|dt|timeus|since"
    "|dateline|postertime|fecha|datum"
    " > updated(?:at)?,indexedat",
    "zone": "timezone|tz|utcoffset|tzoffset",
    "title": "title,bookmarktitle|pagetitle",
    "mentions": "(?:user)?mention(?:s|ed)(?:user)?(?:ids|dids|id|userid)"
    ",(?:user)?mention(?:s|ed)(?:users|names|handles|screennames?|usernames?|accounts)?",
    "site": "(?:domain|site)id,(?:link|url)(?:domain|host)s?,domains",
    "media": "(?:image|img|photo|picture|media)?[pd]hash(?:id)?"
    ",(?:image|img|photo|picture|media)(?:hash|hashes|md5|sha1|sha256|ids?|keys?)|attachmentsmediakeys",
    "private": "(?:user|author|owner|account)?(?:is|privacy)?protected"
    "|(?:user|author|owner)?(?:is)?private(?:account|item)?"
    "|(?:dmconversation|convo)id|participantids|isdm|isdirect(?:message)?",
    "shared": "shared|public|ispublic|isshared",
    "visibility": "visibility|privacy|privacystatus",
    "chat_type": "(?:chat|channel|conversation|room|peer|subreddit|dialog)type|archetype|peerid + type",
    "private_tags": "privatetags",
    "fan": "fan|fanid,follower,followerid,truster|trustor",
    "followed": "followed,followedid,followee,followeeid,following,followingid,follows,friend,friendid"
    ",contact,contactid,trustee",
    "weight": "sign,polarity,weight,rating,trust,value,score,vote",
    "direction": "direction,edgetype,type",
    "directed": "directed|isdirected",
}
# A name may start with what the row is, as in `tweet_created_at` or `comment.author.id`.
_SUBJECT = re.compile(
    r"post|tweet|status|message|msg|comment|video|submission|story|toot|skeet|topic|thread|question|review"
    r"|record"
)
_TAKES_SUBJECT = re.compile(
    "user|bookmark|tags|text|time|title|mentions|reply|repost|private|visibility|chat_type"
)
_OF_ORIGINAL = re.compile(f"{_ORIGINAL}(.+)")
PRIVACY_ROLES = ("private", "shared", "visibility", "private_tags", "chat_type")
_AUDIENCE = re.compile(
    r"to|cc|bto|bcc|dest|scope|acls?|access(level|control|type)?|sharedwith|(visible|restricted)to"
    r"|(recipient|receiver)s?(user)?(id|name|screenname)?s?"
    r"|(post|share|link)?(audience|permission|sharing|visibility|privacy)s?"
    r"(level|status|settings?|scope|type|mode|read)?"
)
DIRECT_MESSAGES = re.compile(r"(?i)(direct|private)[-_ ]?messages|chat[-_ ]?history|(^|[\W_])dms([\W_]|$)")
"""A file or a list with such a name holds private messages."""
_ONE_TAG = re.compile("tag|tagname|tagvalue|keyword|label|tagid|hashtagid|category")
_NUMBERED_TAG = re.compile(r"(?:hashtag|tag|keyword|label)s?\d+")
# These names count only in pairs, because each is too common to mean anything alone.
_EDGE_NAME_PAIRS = (
    "source/target sourceid/targetid src/dst from/to fromuser/touser fromid/toid fromnodeid/tonodeid "
    "sourceuser/targetuser node1/node2 user1/user2 vertex1/vertex2"
)


class Rank(NamedTuple):
    """This says how well a name suits a role. Lower is better."""

    tier: int
    group: int
    place: int
    subject: str
    """This is the word before the role's own name, as `comment` in `comment_date`."""
    needs_text: bool


@lru_cache
def _ranked_pattern(role: str) -> tuple[re.Pattern[str], list[Rank]]:
    """Compile a role's patterns into one with a group for each, and return it with their ranks."""
    always, _, beside_text = _PATTERNS[role].partition("+ ")
    tiers = [(tier, False) for tier in always.split(">")] + [(tier, True) for tier in beside_text.split(">")]
    found = {
        Rank(tier, group, place, "", needs_text): f"({pattern})"
        for tier, (groups, needs_text) in enumerate(tiers)
        for group, patterns in enumerate(groups.split())
        for place, pattern in enumerate(patterns.split(","))
    }
    return re.compile("|".join(found.values())), list(found)


@lru_cache(maxsize=4096)
def suggested_roles(name: str) -> dict[str, Rank]:
    """Return the roles that a name suggests, with its rank for each."""
    # A leading underscore marks a program's own field, such as a search index's `_tags`.
    if len(name) > 200 or "://" in name or re.search(r"(^|\.)_(?!id$|source\.)", name):
        return {}
    found: dict[str, Rank] = {}
    key = meaning(name)
    subject = _SUBJECT.match(key)
    for role in _PATTERNS if key[:1].isalpha() else ():
        pattern, ranks = _ranked_pattern(role)
        if match := pattern.fullmatch(key):
            found[role] = ranks[(match.lastindex or 1) - 1]
        elif role == "tags" and _NUMBERED_TAG.fullmatch(key):
            found[role] = ranks[1]
        elif subject and _TAKES_SUBJECT.fullmatch(role) and (match := pattern.fullmatch(key, subject.end())):
            rank = ranks[(match.lastindex or 1) - 1]
            # `post_name` is no person, and `video_status` no text.
            if key[subject.end() :] not in ("name", "status", "page", "post", "comment"):
                found[role] = rank._replace(subject=subject[0])
    return found


def role_in_original(name: str) -> dict[str, Rank]:
    """Return the roles that a field has in a reposted message, as `retweeted_status.entities.urls` does."""
    found = _OF_ORIGINAL.fullmatch(meaning(name))
    return suggested_roles(found[1]) if found else {}


def means(name: str, pattern: str) -> bool:
    """Tell whether a name matches a pattern, with or without a first word such as `tweet`."""
    key = meaning(name)
    subject = _SUBJECT.match(key)
    return any(re.fullmatch(pattern, key[start:]) for start in (0, subject.end() if subject else 0))


def may_hold_audience(name: str) -> bool:
    """Tell whether a column's name suggests who may see each row."""
    return means(name, _AUDIENCE.pattern) or bool(_AUDIENCE.fullmatch(meaning(name.partition(".")[0])))


def holds_one_tag(name: str) -> bool:
    """Tell whether a column of tags has one tag in a cell, by its name."""
    return means(name, _ONE_TAG.pattern) or is_numbered(name)


def is_numbered(name: str) -> bool:
    """Tell whether a column holds one item of a list, as `tag2` and `hashtags/1/name` do."""
    return bool(_NUMBERED_TAG.fullmatch(meaning(name)) or re.search(r"[./]\d+([./]|$)", name))


def named_columns(settings: ColumnSettings) -> dict[str, str]:
    """Map each role that the settings assign to the column name that they give."""
    return {
        role: name
        for role, name in vars(settings).items()
        if name and (role in _PATTERNS or role in ("tag", "handle"))
    }


def named_roles(names: Sequence[str], settings: ColumnSettings) -> dict[str, int]:
    """Map each role that the settings assign to its column's position.

    Numbers apply only without a header.
    """
    has_no_header = all(map(str.isdigit, names))
    named = {
        role: name for role, name in named_columns(settings).items() if has_no_header or not name.isdigit()
    }
    return {
        role: position for role, name in named.items() if (position := position_of(name, names)) is not None
    }


def free_positions(names: Sequence[str], settings: ColumnSettings) -> list[int]:
    """Return the positions of the columns that the settings neither assign nor ignore.

    Ignoring a record ignores the fields in it. A column that is named as the text may also be the title.
    """
    taken = {position for role, position in named_roles(names, settings).items() if role != "text"}
    ignored = set(map(normalize_name, settings.ignore))

    def is_ignored(name: str) -> bool:
        steps = name.split(".")
        return any(normalize_name(".".join(steps[: end + 1])) in ignored for end in range(len(steps)))

    return [at for at, name in enumerate(names) if at not in taken and not (ignored and is_ignored(name))]


def candidates(names: Sequence[str], positions: Collection[int]) -> dict[str, dict[int, Rank]]:
    """Map each role to the columns whose names suggest it, best first. Shallow fields precede nested ones."""
    found: dict[str, dict[int, Rank]] = {}
    for position in sorted(positions, key=lambda position: names[position].count(".")):
        for role, rank in suggested_roles(names[position]).items():
            found.setdefault(role, {})[position] = rank
    return {role: dict(sorted(ranks.items(), key=lambda item: item[1])) for role, ranks in found.items()}


def edge_pair(names: Sequence[str], positions: Collection[int]) -> dict[str, int]:
    """Return the positions of `fan` and `followed` if two columns are named as the ends of an edge."""
    keys = {normalize_name(names[position]): position for position in reversed([*positions])}
    for fan, followed in (pair.split("/") for pair in _EDGE_NAME_PAIRS.split()):
        if fan in keys and followed in keys:
            return {"fan": keys[fan], "followed": keys[followed]}
    return {}


def counts_followers(names: Sequence[str]) -> bool:
    """Tell whether a table counts followers, in which case a column called `following` is a count too."""
    return any(meaning(name) in ("followers", "followerscount", "followercount") for name in names)


def find_roles(names: Sequence[str], settings: ColumnSettings) -> dict[str, int]:
    """Map each role to a column's position by names alone, which is enough to recognise a header."""
    free, named = free_positions(names, settings), named_roles(names, settings)
    found = candidates(names, free)
    has_text = "text" in found or "text" in named
    roles = {
        role: position
        for role, ranks in found.items()
        for position, rank in reversed(ranks.items())
        if has_text or not rank.needs_text
    }
    if counts_followers(names):
        roles.pop("followed", None)
    roles |= named
    return roles if roles.keys() & {"fan", "followed"} else roles | edge_pair(names, free)


def detect_kind(names: Sequence[str], roles: Collection[str]) -> str | None:
    """Return "posts" or "follows" according to the roles found, even if a column is missing, or else None."""
    found = {"tags" if role == "tag" else role for role in roles}
    if found >= {"fan", "followed"} and not found >= {"user", "bookmark"}:
        return "follows"
    is_messages = found >= {"time", "text"} or found >= {"user", "time", "message", "repost"}
    if "user" in found and found & {"fan", "followed"} and not (found & {"bookmark", "tags"} or is_messages):
        return "follows"
    main = found & {"user", "bookmark", "tags", "time"}
    # Lists of users or of bookmarks have a time or a category too.
    is_posts = len(main) >= 3 or main in ({"user", "bookmark"}, {"bookmark", "time"}, {"user", "tags"})
    is_undated = found >= {"bookmark", "tags"} and "tags" in map(normalize_name, names)
    is_withdrawals = len(found) == len(names) and any(
        found - {"title"} == {"bookmark", role} for role in PRIVACY_ROLES
    )
    return "posts" if is_posts or is_messages or is_undated or is_withdrawals else None
