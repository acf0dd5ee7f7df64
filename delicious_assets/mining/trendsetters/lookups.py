"""This lookup shows, on a user's page, their early saves and the number expected by chance."""

from delicious_assets.views.lookups import Lookup

LOOKUPS = (
    Lookup(
        "user",
        "trendsetting",
        "Trendsetting",
        """SELECT finds, early, expected, z, q_value, q_among_peers, rank FROM trendsetters
           WHERE user_id = $name""",
        position=30,
        caption="q is the false discovery rate at which they would be called early.",
        form="facts",
        headings={"finds": "Saves of what caught on", "early": "Among the first", "expected": "By chance"}
        | {"z": "", "q_among_peers": "q among peers"},
    ),
)
