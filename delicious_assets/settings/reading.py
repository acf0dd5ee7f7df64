"""How sources are read."""

from delicious_assets.settings.section import Section


class PostSettings(Section):
    """The rules for posts."""

    time_zone: str | None = None
    """The zone of months, and of times written without one. Unset: UTC, unless the format has its own."""
    include_private: bool = False
    """Use posts and tags marked private. They then appear in tables and in the report."""
    pseudonymize: bool = False
    """Replace user names by a keyed hash in every table and report."""


class TagSettings(Section):
    """Changes to the vocabulary, applied as posts are read."""

    aliases: dict[str, str] = {}
    """Tags to rename, as `{ js = "javascript" }`."""
    stop: tuple[str, ...] = ()
    """Tags to drop."""


class ColumnSettings(Section):
    """How a table is laid out, where its content cannot settle that."""

    time: str | None = None
    """The column that holds the time."""
