"""Read a saved RSS, RDF or Atom feed."""

from delicious_assets.sources import feed, markup
from delicious_assets.sources.file import File
from delicious_assets.sources.post import posts_to_part
from delicious_assets.sources.records import Part


def read(file: File) -> Part | None:
    """Read a saved feed as posts, or return None if the file is not a feed."""
    format = feed.FORMAT_BY_ROOT.get(markup.root_name(file.head_text) or "")
    if format is None or (format == "RDF" and "purl.org/rss" not in file.head_text):
        return None
    posts = feed.read_posts(feed.parse_channel(file.read_text()))
    return posts_to_part(file, format, posts, user="author", bookmark="link", tags="category", time="date")
