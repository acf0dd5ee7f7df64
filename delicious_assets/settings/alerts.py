"""Declares the settings of the moderator's queue."""

import re
from typing import Literal

from pydantic import Field, field_validator

from delicious_assets.settings import Advanced, Section


class AlertSettings(Section):
    """These settings control the queue of flags. The webhook's address is a secret, and comes from
    `DELICIOUS_WEBHOOK_URL`.
    """

    account_growth: float = Field(default=0.25, ge=0)
    """A reviewed account returns to the queue when its posts have grown by more than this share, or when it
    shows a new sign of spam. A ring returns with any new member or shared post.
    """
    explorer_url: str | None = Field(default=None, max_length=200)
    """The address at which your team opens the explorer. With it, each flag in a message is a link."""
    webhook_format: Literal[
        "auto", "json", "slack", "mattermost", "discord", "teams", "google_chat", "matrix"
    ] = "auto"
    """What the webhook accepts. `auto` recognises a chat service by its address, and otherwise sends `json`.
    Name the service if it is self-hosted or behind a proxy.
    """
    retries: Advanced[int] = Field(default=3, ge=0, le=8)
    """Retry a failed delivery to the webhook this many times in one run. The next run tries again."""
    timeout_seconds: Advanced[float] = Field(default=10, gt=0, le=300)
    """Wait this long for the webhook's answer."""

    @field_validator("explorer_url")
    @classmethod
    def _require_plain_address(cls, url: str | None) -> str | None:
        """Reject an address with a password, which a chat would show, or one that would break a link."""
        if url and not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d+)?(/[\w./~%-]*)?", url):
            raise ValueError(
                "give an address such as https://explorer.example.org, with no password or query"
            )
        return url or None
