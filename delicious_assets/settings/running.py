"""Settings of the study as a whole: its sources, and how and when it runs."""

from datetime import datetime
from typing import Literal

from cronsim import CronSim, CronSimError
from pydantic import ByteSize, Field, field_validator

from delicious_assets.settings import Advanced, Section
from delicious_assets.settings.reading import ColumnSettings


class SourceSettings(ColumnSettings):
    """One `[[sources]]` entry. It takes any key of `columns`, for this source alone."""

    path: str
    """A file or folder. A relative path starts at the study's folder."""
    last_seen: str | None = None
    """Where it was at the last run, which notes this. It is read there if nothing is at `path`."""


class StudySettings(Section):
    """What the study is."""

    is_synthetic: bool = False
    """Label the study as generated data wherever it is shown."""
    key_fingerprint: Advanced[str | None] = None
    """Identifies the key of the study's pseudonyms; a run notes it. `new` accepts another key, once."""


class ResourceSettings(Section):
    """Where a run is done, what it may take from each machine, and what it leaves on disk."""

    memory: ByteSize | None = Field(default=None, ge=500_000_000)
    """Memory for DuckDB and our own arrays, in all of a run's processes together, as `"8GB"`. Unset: a third
    of the machine's, or of the container's or Slurm job's limit."""
    executor: Literal["embedded", "cluster"] = "embedded"
    """Where steps run: on the run's own machine, or on the workers of a [cluster](cluster.md)."""
    runs_kept: Advanced[int] = Field(default=20, ge=1)
    """The runs that the study's own Dagster history keeps. Older ones are deleted when a run ends."""


class ScheduleSettings(Section):
    """Runs started by the Dagster daemon."""

    cron: str = "0 3 * * *"
    """When to crawl and bring the study up to date, in `posts.time_zone` or else UTC."""
    watch: bool = True
    """Whether the sensor that keeps the study up to date starts switched on."""
    quiet_seconds: Advanced[float] = Field(default=10, ge=0)
    """How long a file in the inbox must be left alone before it is read. `delicious run` waits at most 1."""

    @field_validator("cron")
    @classmethod
    def _is_a_schedule(cls, cron: str) -> str:
        try:
            # With seconds put in front, only five fields can pass.
            CronSim("0 " + cron, datetime.now())
        except CronSimError:
            raise ValueError(f"{cron!r} is not a cron schedule; '0 3 * * *' is every day at three") from None
        return cron
