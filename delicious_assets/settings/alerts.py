"""Declares the settings of the moderator's queue."""

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class AlertSettings(Section):
    """These settings control the queue of flags. The webhook's address is a secret, and comes from
    `DELICIOUS_WEBHOOK_URL`.
    """

    account_growth: float = Field(default=0.25, ge=0)
    """A reviewed account returns to the queue when its posts have grown by more than this share, or when it
    shows a new sign of spam. A ring returns with any new member or shared post.
    """
    retries: Advanced[int] = Field(default=3, ge=0, le=8)
    """Retry a failed delivery to the webhook this many times in one run. The next run tries again."""
    timeout_seconds: Advanced[float] = Field(default=10, gt=0, le=300)
    """Wait this long for the webhook's answer."""
