"""This module describes the signs of spam to a reader outside the study, from the settings used."""

from collections.abc import Mapping
from typing import Any

from delicious_assets.mining.spam.settings import SpamSettings
from delicious_assets.views.words import count_phrase


def _describe_signs(used: Mapping[str, Any]) -> str:
    """Return a paragraph on how accounts were flagged. `used` has the settings that the step read."""
    # A setting that the step did not read had no effect, so its default describes the run as well.
    spam = SpamSettings(
        **{key: used[f"spam.{key}"] for key in SpamSettings.model_fields if f"spam.{key}" in used}
    )
    return (
        "Single accounts were checked against fixed rules for spam, which are no statistical test. A flood "
        f"is {spam.min_posts:,} posts in a row that are on average at most {spam.flood_seconds:g} seconds "
        f"apart; it counts if it happens on {count_phrase(spam.flood_days, 'day')}, or with another sign. "
        f"Other signs include a steady beat over {spam.min_posts:,} posts; one link or text, posted over and "
        f"over; one site that the community does not care for, or the same {spam.copied_tags} tags, on "
        f"{100 * spam.share:g}% of at least {spam.min_posts:,} posts; and posts stuffed with "
        f"{spam.stuffed_tags} or more tags. An honest automated account, such as a news feed, can show these "
        "signs too."
    )


METHODS = {"spam_accounts": _describe_signs}
