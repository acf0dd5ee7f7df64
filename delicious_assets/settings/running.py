"""Declares the settings of the study as a whole: its sources, and how and when it runs."""

from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from cronsim import CronSim, CronSimError
from pydantic import ByteSize, Field, field_validator, model_validator

from delicious_assets.settings import Advanced, Section, addresses
from delicious_assets.settings.reading import ColumnSettings


class SourceSettings(ColumnSettings):
    """Each `[[sources]]` entry names one source. It takes any key of `columns`, for this source alone."""

    path: str | None = None
    """A file or folder. A relative path starts at the study's folder."""
    database: str | None = None
    """In place of `path`, a [database](databases.md)'s SQLAlchemy address, without its password."""
    query: str | None = None
    """The SELECT statement that gives a database's posts or follows."""
    last_seen: str | None = None
    """Each run records here where it found the source. It is read from here if nothing is at `path`."""

    @property
    def file(self) -> str | None:
        """The path of the file, folder or SQLite database as it is written, or None for a server."""
        return addresses.sqlite_path(self.database) if self.database else self.path

    @property
    def name(self) -> str:
        """The short name of the file, folder or database."""
        return addresses.database_name(self.database) if self.database else Path(self.path or "").name

    @model_validator(mode="after")
    def _validate_kind(self) -> Self:
        """Require a path or else a database and a query. No message quotes an address, for its password."""
        if self.path and addresses.is_address(self.path):
            raise ValueError("`path` is for files. Write a database's address as `database`, with a `query`")
        if (self.path is None) == (self.database is None):
            raise ValueError("each entry needs either a `path`, or a `database` and a `query`")
        if self.database is None:
            if self.query is not None:
                raise ValueError('a `query` needs a `database`, such as "sqlite:///site.db", and no `path`')
            return self
        if addresses.has_password(self.database):
            raise ValueError(
                "a `database` address holds a password, which must not be stored in a study. "
                f"Take it out, and put it in the environment variable {addresses.PASSWORD_VARIABLE}"
            )
        if not addresses.is_address(self.database) or self.file == "":
            raise ValueError("write `database` as sqlite:///PATH, or as postgresql://USER@HOST/NAME")
        if not (self.query or "").strip():
            raise ValueError('a `database` needs a `query`, such as "SELECT * FROM bookmarks"')
        return self


class StudySettings(Section):
    """These settings describe the study itself."""

    is_synthetic: bool = False
    """Label the study as generated data wherever it is shown."""
    key_fingerprint: Advanced[str | None] = None
    """A run records here which key made the study's pseudonyms. Set it to `new` to accept another key, once.
    """


class ResourceSettings(Section):
    """These settings say where a run executes, how much memory it may use, and how much history is kept."""

    memory: ByteSize | None = Field(default=None, ge=500_000_000)
    """Memory for DuckDB and our own arrays, in all of a run's processes together, as `"8GB"`. Unset: a third
    of the machine's, or of the container's or Slurm job's limit."""
    executor: Literal["embedded", "cluster"] = "embedded"
    """Where steps run: on the run's own machine, or on the workers of a [cluster](cluster.md)."""
    runs_kept: Advanced[int] = Field(default=20, ge=1)
    """Keep this many runs in the study's own Dagster history. Older ones are deleted when a run ends."""


class ScheduleSettings(Section):
    """These settings control the runs that the Dagster daemon starts."""

    cron: str = "0 3 * * *"
    """Crawl and update the study on this schedule, in `posts.time_zone` or else UTC."""
    watch: bool = True
    """Whether the sensor that keeps the study up to date starts switched on."""
    rebuild_share: float = Field(default=0.1, ge=0, allow_inf_nan=False)
    """The tables that are not live [are rebuilt](running.md#when-the-slow-analyses-are-rebuilt) once the
    posts or the follows have grown by this share. With 0, they are rebuilt after every change."""
    rebuild_hours: float = Field(default=24, ge=0, le=100_000)
    """After any smaller change, they are rebuilt once this many hours have passed since the last time."""
    digest: bool = False
    """Keep the [last week's page](explorer.md#the-digest) in `digest.html`."""
    quiet_seconds: Advanced[float] = Field(default=10, ge=0)
    """A file in the inbox is read once it has not changed for this long. `delicious run` waits at most 1
    second.
    """

    @field_validator("cron")
    @classmethod
    def _validate_cron(cls, cron: str) -> str:
        """Reject text that is not a cron expression of five fields."""
        try:
            # CronSim also accepts six fields. Adding the seconds ourselves lets only five pass.
            CronSim("0 " + cron, datetime.now())
        except CronSimError:
            raise ValueError(f"{cron!r} is not a cron schedule; '0 3 * * *' is every day at three") from None
        return cron
