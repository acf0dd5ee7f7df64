"""This lookup shows, on a user's page, a flood of posts that was not flagged as spam."""

from delicious_assets.views.lookups import Lookup

LOOKUPS = (
    Lookup(
        "user",
        "flood",
        "A flood of posts",
        # A flagged account's reason is already shown beside its flag.
        "SELECT is_flagged, reason FROM spam_accounts WHERE user_id = $name AND NOT is_flagged",
        position=15,
        form="facts",
        headings={"is_flagged": "Flagged", "reason": "Seen"},
    ),
)
