"""These tables hold bursts, rising and fading tags, and new tags."""

from delicious_assets.store.schema import (
    BENJAMINI_HOCHBERG,
    TAG,
    Table,
    flag,
    instant,
    integer,
    number,
    text,
    texts,
)

_BURST = integer("burst", "The burst, numbered from 1 by its significance.")
_Q_VALUE = number("q_value", "The lowest false discovery rate at which it is found.")
_EXPECTED = number("expected", "The users that the tag's own past and the site's activity predict.")

TABLES = (
    Table(
        "tag_bursts",
        "Times when a tag had more distinct users than its own past and the site's activity predict.",
        (
            _BURST,
            TAG,
            instant("started_at", "The time of the burst's first post."),
            instant("ended_at", "The time of its last post."),
            text("first_period", "The hour, day or month of the first post, in the study's time zone."),
            text("last_period", "The hour, day or month of the last post."),
            integer("users", "Distinct users of the tag from the first post to the last."),
            _EXPECTED,
            flag(
                "is_debut",
                "Whether nobody used the tag in the past that it is compared with. See also `kind`.",
            ),
            _Q_VALUE,
            texts(
                "first_users",
                "Its first five users. Users who posted at the same instant are in alphabetical order.",
                shows="user",
            ),
            texts(
                "bookmarks",
                "The five bookmarks that most often got the tag in the burst. Ties go to the earliest.",
                shows="bookmark",
            ),
            text(
                "kind",
                "'debut' if the tag was new, 'lasting' if its use stayed raised, 'passing' if it fell back, "
                "or 'too_early' if the data end too soon to say.",
            ),
        ),
        key=("burst",),
        order="burst",
    ),
    Table(
        "burst_curves",
        "The windows before and after the strongest burst of up to six tags.",
        (
            _BURST,
            TAG,
            text("period", "The unit of time: 'hour', 'day' or 'month'."),
            integer("width", "The periods in a window."),
            integer("offset", "Periods from the start of the burst's window to the start of this one."),
            integer("users", "Distinct users of the tag in the window."),
            _EXPECTED,
        ),
        key=("burst", "offset"),
        order='burst, "offset"',
        tier="plot",
    ),
    Table(
        "tag_trends",
        "Whether each tag that is in use is rising or fading: the last span against the four before it.",
        (
            TAG,
            text("since", "The first hour, day or month of the last span, the same in every row."),
            integer("users", "Distinct users of the tag since then."),
            _EXPECTED,
            text("direction", "'rising', 'fading', or 'steady' where no change can be shown."),
            _Q_VALUE,
        ),
        key=("tag",),
        order="q_value, tag",
        cites=BENJAMINI_HOCHBERG,
    ),
    Table(
        "new_tags",
        "Tags that first appeared well after the data begin, and went on to `trends.caught_on` users.",
        (
            TAG,
            instant("introduced_at", "The time of its first post."),
            text("first_period", "The hour, day or month of that post, in the study's time zone."),
            texts(
                "introduced_by",
                "Who used it at that instant: on a coarse clock, often several users.",
                shows="user",
            ),
            text("bookmark", "The bookmark that first got the tag.", shows="bookmark"),
            integer("users", "Its distinct users in all."),
            number(
                "expected_before", "How many of its users would have used it earlier, had it always existed."
            ),
            _Q_VALUE,
        ),
        key=("tag",),
        order="users DESC, tag",
    ),
)
