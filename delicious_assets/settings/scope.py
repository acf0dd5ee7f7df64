"""Declares the settings that narrow a study to part of its sources."""

import re
from datetime import date, datetime
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from delicious_assets.settings import Section


class ScopeSettings(Section):
    """These rules choose the part of the sources that is studied. They apply in this order, and changing them
    parses no file again.
    """

    since: str | None = None
    """The start of the window, as `2008`, `2008-03`, `2008-03-14` or a time, in the study's zone.
    Earliness is still judged against the saves before it."""
    until: str | None = None
    """The end of the window, which is not part of it. Follows dated from then on are left out too."""
    exclude_users: tuple[str, ...] = ()
    """Leave these users and their follows out of every table. Name them by id, handle or pseudonym."""
    tags: tuple[str, ...] = ()
    """Keep only the posts that have one of these tags. They keep their other tags."""
    core: int = Field(default=1, ge=1)
    """Keep the k-core: the largest set of posts in which every user and every bookmark has at least this
    many.
    """

    @field_validator("since", "until", mode="before")
    @classmethod
    def _normalize_time(cls, value: object) -> object:
        """Return a bound of the window as text, or None if it is empty. Reject one that is not a time."""
        if value in (None, ""):
            return None
        text = value.isoformat() if isinstance(value, date) else str(value)
        try:
            parse_instant(text, "UTC")
        except ValueError:
            raise ValueError(f"{text!r} is not a time; write it as 2008, 2008-03 or 2008-03-14") from None
        return text

    @field_validator("exclude_users", "tags", mode="before")
    @classmethod
    def _drop_empty_names(cls, value: object) -> object:
        """Remove empty strings from a list of names."""
        return [name for name in value if name != ""] if isinstance(value, list) else value

    @model_validator(mode="after")
    def _validate_window(self) -> Self:
        """Reject a window whose `until` is not after its `since`."""
        if self.since and self.until and parse_instant(self.since, "UTC") >= parse_instant(self.until, "UTC"):
            raise ValueError("`until` is not part of the window, so it must come after `since`")
        return self

    def rules(self) -> dict[str, str]:
        """Map each active rule's key to a phrase for the posts that it keeps. The phrases name no user."""
        users = len(set(self.exclude_users))
        words = {
            "since": self.since and f"from {self.since} on",
            "until": self.until and f"before {self.until}",
            "exclude_users": users and f"not by {users:,} excluded user{'s' * (users > 1)}",
            "tags": self.tags and "tagged " + " or ".join(f"“{tag}”" for tag in self.tags),
            "core": self.core > 1 and f"in the {self.core}-core of users and bookmarks",
        }
        return {key: str(text) for key, text in words.items() if text}

    def describe(self) -> str:
        """Return a sentence that says which posts the scope keeps."""
        return f"Only posts {', '.join(self.rules().values())}." if self.rules() else "All posts."


def parse_instant(text: str, zone: str) -> datetime:
    """Parse an ISO time, or the start of a year, month or day. `zone` applies if the text has no offset."""
    if re.fullmatch(r"\d{4}(-\d\d)?", text):
        text = f"{text}-01-01"[:10]
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.replace(tzinfo=ZoneInfo(zone))
