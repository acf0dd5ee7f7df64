"""This module describes the table of trendsetters."""

from delicious_assets.store.schema import BENJAMINI_HOCHBERG, USER, Table, integer, number

TABLES = (
    Table(
        "trendsetters",
        "How often each user was among the first to save a bookmark that caught on, compared with chance. "
        "Users who saved no such bookmark are left out.",
        (
            USER,
            integer("posts", "All their posts."),
            integer(
                "finds", "Their saves, early or late, of bookmarks that passed `popularity.early` savers."
            ),
            integer(
                "days", "The days, in UTC, on which they made those saves. Each day is one trial of the test."
            ),
            number(
                "early",
                "The finds in which they were among the first savers. Saves at one instant share the "
                "remaining places.",
            ),
            number("expected", "The early saves expected if each bookmark's savers came in a random order."),
            number(
                "z",
                "Standard deviations by which they were early more often than expected. Negative means late.",
            ),
            number("q_value", "The false discovery rate at which they would be called early."),
            integer("rank", "Their rank by z, from 1 for the highest. Ties share a rank."),
            number(
                "expected_among_peers",
                "The early saves expected at the rate of their peers, who saved about equally popular "
                "bookmarks in the same months.",
            ),
            number(
                "z_among_peers",
                "z, measured against expected_among_peers. Having joined the site early does not raise it.",
            ),
            number(
                "q_among_peers",
                "The false discovery rate at which they would be called earlier than their peers.",
            ),
        ),
        key=("user_id",),
        order="rank, user_id",
        cites=BENJAMINI_HOCHBERG,
    ),
)
