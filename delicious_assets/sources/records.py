"""Define the inputs and outputs of the readers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from delicious_assets.compute.engine import Query
from delicious_assets.compute.placeholders import PLACEHOLDER_PREFIX
from delicious_assets.errors import InputError
from delicious_assets.settings.reading import ColumnSettings, PostSettings, TagSettings

Kind = Literal["posts", "follows", "titles", "accounts"]
EMPTY = "empty"
"""This fault marks a blank row, which is not counted at all."""
NEGATIVE, NO_QUESTION = "negative edge", "not a question"
"""These faults are normal in a valid file, so they never make it count as mostly rejected."""
BROKEN_WITHDRAWAL = "not a JSON object, and marked private"
"""This fault fails the whole file, since skipping the row would leave public the post that it withdraws."""
FILE_NAME = "(file name)"
"""This is shown in place of a user column when the user was taken from the file's name."""
MESSAGE = PLACEHOLDER_PREFIX
"""This prefix marks a message's bookmark: `message:USER/ID`, or `message:ID` if ids are unique."""


class NotData(InputError):
    """The file holds no posts or follows, and may be skipped. A broken file raises a plain InputError."""


class NeedsQuery(InputError):
    """The file is a SQLite database, which only a study's `database` and `query` can read."""


@dataclass(frozen=True)
class Source:
    """A source is one file, or the files of a data set that must be read together."""

    path: Path
    files: tuple[Path, ...]
    named_after: str | None = None
    """This is the owner's name, taken from a folder when the file's own name gives none."""

    @property
    def name(self) -> str:
        return self.path.name


class ReadOptions(BaseModel):
    """These options, with a source's content and name, decide everything that is read from it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: ColumnSettings = ColumnSettings()
    posts: PostSettings = PostSettings()
    tags: TagSettings = TagSettings()
    pseudonym_key: str | None = Field(default=None, repr=False)


class Parsed(BaseModel):
    """This summarizes how one source was read.

    `rows_read` is counted independently of the used, rejected and private rows, so it can check their sum.
    """

    format: str
    encoding: str | None
    roles: tuple[str, ...]
    """Each entry says which column took a role, as in `user=submitter`."""
    ignored_columns: tuple[str, ...]
    first_post: str | None
    """This describes the earliest post, or else the earliest follow."""
    rows_read: int
    rows_used: int
    rows_rejected: int
    rows_private: int
    private_tags: int
    has_titles: bool
    """The source holds a list of titles, and perhaps nothing else."""
    time_zone: str | None
    """This is the time zone that the format itself implies, if any."""
    is_named_after_file: bool
    """The user came from the source's name."""
    next_future_at: datetime | None
    """This is the earliest time rejected as in the future. Once it passes, the source must be read again."""
    skipped: tuple[str, ...]
    """This lists what was skipped inside an archive or a data set."""
    columns: tuple[str, ...]
    """These are the names in its headers. With pseudonyms, only those that the settings name are kept."""


@dataclass(frozen=True)
class Part:
    """A part holds rows of one kind as a format found them, before validation. Each kind has these columns.

    posts:    user, bookmark, time; optionally tag or tags (a list), private_tags, is_private, title, zone,
              handle (the user's other name), and more_links (a list), each of which gives a further post
    follows:  user (the fan), followed; optionally time, zone, is_mutual
    titles:   bookmark, title, url
    accounts: user, handle, fans, whole

    If `is_messages`, posts may also have: message (its id), text or a ready fingerprint, repost and reply
    (other messages' ids), reposted and replied (their authors), and the lists sites, media, mentions and
    carried_links (links that give no post, such as the original's). Several rows may describe one message.
    One with neither an id nor a link may have a null bookmark.

    A `fault` column gives a reason to reject a row that only the format can know, or EMPTY. Rows keep the
    file's order, which numbers them. A format that joins or filters them gives each its `row` instead.

    Rows that have a `source_id` may include those of other files, as `file_groups` describes.
    """

    format: str
    kind: Kind
    rows: Query
    count: int = 0
    """This is the number of rows in the file, counted independently of `rows`."""
    member: str | None = None
    """This is its path within a data set, an archive or a workbook."""
    time_zone: str | None = None
    is_named_after_file: bool = False
    first_row: int = 1
    columns: tuple[str, ...] = ()
    """These are the names in its header, if it is a table."""
    cut_row: int | None = None
    """This is the number of the last row, if the file ends in the middle of it."""
    skipped: tuple[str, ...] = ()
    encoding: str | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    """This maps each role to the column or field that filled it."""
    ignored: tuple[str, ...] = ()
    is_verbatim: bool = False
    """Its tags keep a `#` and apps' markers, as those of a published data set must."""
    is_messages: bool = False
    """Its posts are messages, and so fill the table `messages` too."""
    source_id: int = 0
