"""What goes into a reader and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from delicious_assets.compute.engine import Query
from delicious_assets.errors import InputError
from delicious_assets.settings.reading import ColumnSettings, PostSettings, TagSettings

Kind = Literal["posts", "follows", "titles", "accounts"]
EMPTY = "empty"
"""The fault of a row that is not counted at all."""
NEGATIVE, NO_QUESTION = "negative edge", "not a question"
"""The faults of rows that a sound file may be full of."""
BROKEN_WITHDRAWAL = "not a JSON object, and marked private"
"""The fault of a row that cannot be left out, since the post that it withdraws would stay public."""
FILE_NAME = "(file name)"
"""Where the user of a personal export is found."""
MESSAGE = "message:"
"""How the bookmark starts that stands for a message: `message:USER/ID`, or `message:ID` if ids are unique."""


class NotData(InputError):
    """A file that is no kind of posts or follows. A broken one is a plain InputError, and never skipped."""


@dataclass(frozen=True)
class Source:
    """One file, or the files of a folder that only make sense together."""

    path: Path
    files: tuple[Path, ...]
    named_after: str | None = None
    """The folder that says whose export it is, where its own name does not."""

    @property
    def name(self) -> str:
        return self.path.name


class ReadOptions(BaseModel):
    """Everything but a source's content and name that decides what is read from it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: ColumnSettings = ColumnSettings()
    posts: PostSettings = PostSettings()
    tags: TagSettings = TagSettings()
    pseudonym_key: str | None = Field(default=None, repr=False)


class Parsed(BaseModel):
    """The account of one source. Rows read are counted apart from the rules that sort them."""

    format: str
    encoding: str | None
    roles: tuple[str, ...]
    """Which column took which role, as `user=submitter`."""
    ignored_columns: tuple[str, ...]
    first_post: str | None
    """Its earliest post, or else a follow, in words."""
    rows_read: int
    rows_used: int
    rows_rejected: int
    rows_private: int
    private_tags: int
    has_titles: bool
    """It holds a list of titles, which may be all that it holds."""
    time_zone: str | None
    """The format's own calendar."""
    is_named_after_file: bool
    """The user came from the source's name."""
    next_future_at: datetime | None
    """The earliest time rejected as in the future. Once it has passed, the source must be read again."""
    skipped: tuple[str, ...]
    """What was passed over inside an archive or a set."""
    columns: tuple[str, ...]
    """The names in its tables' headers. With pseudonyms, only those that the settings name."""


@dataclass(frozen=True)
class Part:
    """Rows as a format found them, before any rule is applied.

    posts:    user, bookmark, time; optionally tag or tags (a list), private_tags, is_private, title, zone,
              handle (the user's other name), and more_links (a list), each of which gives a further post
    follows:  user (the fan), followed; optionally time, zone, is_mutual
    titles:   bookmark, title, url
    accounts: user, handle, fans, whole

    A `fault` column gives a reason to reject a row that only the format can know, or EMPTY. Rows keep the
    file's order, which numbers them. A format that joins or filters them gives each its `row` instead.
    """

    format: str
    kind: Kind
    rows: Query
    count: int = 0
    """How many rows the file holds, counted without `rows`."""
    member: str | None = None
    """Where it lies in a set, an archive or a workbook."""
    time_zone: str | None = None
    is_named_after_file: bool = False
    first_row: int = 1
    columns: tuple[str, ...] = ()
    """The names in its header, if it is a table."""
    cut_row: int | None = None
    """The last row, if the file ends in the middle of it."""
    skipped: tuple[str, ...] = ()
    encoding: str | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    """By role, where the format found it."""
    ignored: tuple[str, ...] = ()
    is_verbatim: bool = False
    """Its tags keep a `#` and apps' markers, as those of a published data set must."""
