"""Settings of the moderator's queue."""

from pydantic import Field

from delicious_assets.settings import Advanced, Section


class AlertSettings(Section):
    """The queue of flags. The webhook's address is a secret, and comes from `DELICIOUS_WEBHOOK_URL`."""

    account_growth: float = Field(default=0.25, ge=0)
    """A reviewed account returns when its posts have grown by more than this share, or with a new sign. A
    ring returns with any new member or shared post."""
    retries: Advanced[int] = Field(default=3, ge=0, le=8)
    """How often a run repeats a post to the webhook. The next run tries again."""
    timeout_seconds: Advanced[float] = Field(default=10, gt=0, le=300)
    """How long to wait for the webhook's answer."""
