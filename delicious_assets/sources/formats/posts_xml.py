"""The XML of Delicious's and Pinboard's API: `<posts user><post href time tag/></posts>`."""

from delicious_assets.sources import markup
from delicious_assets.sources.file import File
from delicious_assets.sources.records import Part


def read(file: File) -> Part | None:
    if markup.root_name(file.start) != "posts":
        return None
    root = markup.parse_xml(file.document())
    posts = list(root.iter("{*}post"))
    attributes = {name for post in posts for name in post.attrib}
    if posts and not attributes & {"href", "url"}:
        return None
    # `.net` is a private tag on Pinboard and a common one on Delicious. In doubt, it is private.
    is_delicious = {"tag", "total", "update"} & set(root.attrib) or {"others", "private"} & attributes
    is_pinboard = "toread" in attributes or not is_delicious
    entries = [
        markup.entry(
            post.get("user") or root.get("user"),
            post.get("href") or post.get("url"),
            post.get("description"),
            post.get("time"),
            (post.get("tag") or post.get("tags") or "").split(),
            private=post.get("shared", "").lower() == "no" or post.get("private", "").lower() == "yes",
            is_pinboard=is_pinboard,
        )
        for post in posts
    ]
    return markup.part_of(file, "Pinboard XML" if is_pinboard else "Delicious XML", entries)
