"""Read the XML of Delicious's and Pinboard's API: `<posts user><post href time tag/></posts>`."""

from delicious_assets.sources import markup
from delicious_assets.sources.file import File
from delicious_assets.sources.post import Post, posts_to_part
from delicious_assets.sources.records import Part


def read(file: File) -> Part | None:
    """Read Delicious or Pinboard XML as posts, or return None for any other file."""
    if markup.root_name(file.head_text) != "posts":
        return None
    if (
        "<row " in file.head_text and "<post " not in file.head_text
    ):  # A database dump may be too large to parse.
        return None
    root = markup.parse_xml(file.read_text())
    elements = list(root.iter("{*}post"))
    attributes = {name for element in elements for name in element.attrib}
    if elements and not attributes & {"href", "url"}:
        return None
    posts = [_parse_post(element, root.get("user")) for element in elements]
    # `.net` is a private tag on Pinboard and a common one on Delicious. In doubt, it is private.
    is_delicious = {"tag", "total", "update"} & set(root.attrib) or {"others", "private"} & attributes
    roles = {"user": "user", "bookmark": "href", "tags": "tag", "time": "time", "shared": "shared"}
    if is_delicious and "toread" not in attributes:
        return posts_to_part(file, "Delicious XML", posts, **roles)
    return posts_to_part(file, "Pinboard XML", [post.with_dotted_tags_private() for post in posts], **roles)


def _parse_post(element: markup.Element, user: str | None) -> Post:
    """Convert a `<post>` element into a Post, which belongs to `user` unless it names its own."""
    return Post(
        user=element.get("user") or user,
        bookmark=element.get("href") or element.get("url"),
        title=element.get("description"),
        tags=(element.get("tag") or element.get("tags") or "").split(),
        time=element.get("time"),
        private=element.get("shared", "").lower() == "no" or element.get("private", "").lower() == "yes",
    )
