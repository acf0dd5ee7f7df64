"""Which column holds what, judged by its name."""

import re
from collections.abc import Sequence

from delicious_assets.settings.reading import ColumnSettings

# In order of preference, without case, spaces or punctuation.
_SYNONYMS = {
    "user": "user userid username uid author authorid account accountid owner member memberid screenname "
    "login handle person tagger poster postedby creator usr",
    "bookmark": "bookmark bookmarkid url href link uri bookmarkurl item itemid resource resourceid urlid "
    "address page website document documentid docid article articleid artistid artist movieid "
    "product productid object objectid",
    "tags": "tags taglist tagnames keywords labels hashtags categories topics tagstring",
    "tag": "tag tagname tagvalue keyword label hashtag tagid category",
    "time": "time timestamp postedat followedat datetime createdat created date timeadded dateadded adddate "
    "addedat added savedat saved datesaved posted postdate postingdate dateposted datecreated createdon "
    "creationdate createddate createdutc taggedat bookmarkedat published publishedat pubdate when ts dt "
    "epoch unixtime since updated updatedat",
    "title": "title bookmarktitle pagetitle",
    "private": "private isprivate",
    "shared": "shared public ispublic isshared",
    "visibility": "visibility privacy",
    "private_tags": "privatetags",
    "fan": "fan fanid follower followerid truster trustor",
    "followed": "followed followedid followee followeeid following followingid follows friend friendid "
    "contact contactid trustee",
}
SYNONYMS = {role: names.split() for role, names in _SYNONYMS.items()}
# Too common to mean anything alone.
_EDGES = [
    ("source", "target"),
    ("sourceid", "targetid"),
    ("src", "dst"),
    ("from", "to"),
    ("fromuser", "touser"),
]


def plain(name: str) -> str:
    """A header without case, punctuation or a remark such as `(UTC)`."""
    return re.sub(r"[\W_]+", "", re.sub(r"\([^()]*\)\s*$|[ _](ms|utc)$", "", name.casefold()))


def find_roles(names: Sequence[str], settings: ColumnSettings) -> dict[str, int]:
    """Each role's position. Columns that the settings name come first."""
    keys = [plain(name) for name in names]
    roles = {}
    for role in SYNONYMS:
        if named := getattr(settings, role, None):
            if named in names:
                roles[role] = names.index(named)
            elif plain(named) and plain(named) in keys:
                roles[role] = keys.index(plain(named))
    free = {key: at for at, key in reversed(list(enumerate(keys))) if at not in roles.values()}
    for role, synonyms in SYNONYMS.items():
        is_settled = role in roles or (role in ("tag", "tags") and roles.keys() & {"tag", "tags"})
        if not is_settled and (found := [free[key] for key in synonyms if key in free]):
            roles[role] = found[0]
    for fan, followed in _EDGES:
        if fan in free and followed in free and not roles.keys() & {"fan", "followed"}:
            roles |= {"fan": free[fan], "followed": free[followed]}
    if "followers" in free or "followerscount" in free:  # Profiles, where `following` is a count.
        roles.pop("followed", None)
    return roles


def kind_of(roles: dict[str, int]) -> str | None:
    """Whether a header is meant for posts or for follows, even if it lacks a column."""
    found = {"tags" if role == "tag" else role for role in roles}
    if found >= {"fan", "followed"} and not found >= {"user", "bookmark"}:
        return "follows"
    if "user" in found and found & {"fan", "followed"} and not found & {"bookmark", "tags"}:
        return "follows"
    main = found & {"user", "bookmark", "tags", "time"}
    # Lists of users or of bookmarks have a time or a category too.
    is_posts = len(main) >= 3 or main in ({"user", "bookmark"}, {"bookmark", "time"}, {"user", "tags"})
    return "posts" if is_posts else None


def header_score(names: Sequence[str], settings: ColumnSettings) -> int:
    """How much some names look like a header of posts or follows; 0 if they do not."""
    roles = find_roles(names, settings)
    return len(roles) if kind_of(roles) else 0
