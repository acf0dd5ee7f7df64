"""A flood of posts that shows no sign of spam."""

from delicious_assets.views.lookups import Lookup

LOOKUPS = (
    Lookup(
        "user",
        "flood",
        "A flood of posts",
        # A flagged account's reason stands with its flag.
        "SELECT is_flagged, reason FROM spam_accounts WHERE user_id = $name AND NOT is_flagged",
        position=15,
        form="facts",
        headings={"is_flagged": "Flagged", "reason": "Seen"},
    ),
)
