"""Shows a user's surprise and expertise scores on their explorer page."""

from delicious_assets.views.lookups import Lookup

LOOKUPS = (
    Lookup(
        "user",
        "surprise",
        "Early adoptions",
        "SELECT observed, expected, surprise, surprise_finds FROM surprising_users WHERE user_id = $name",
        position=31,
        caption="Bookmarks that few or none had saved before, against what their rank by fans predicts.",
        form="facts",
        headings={"surprise_finds": "Surprise in finds"},
    ),
    Lookup(
        "user",
        "expertise",
        "Expertise",
        "SELECT expertise, rank FROM user_expertise WHERE user_id = $name AND NOT is_collapsed",
        position=32,
        caption="By SPEAR, which rewards saving early what others come to value.",
        form="facts",
        headings={"expertise": "Share of all"},
    ),
)
