"""This module describes the search for trends to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "tag_bursts": method_text(
        "Surges were found by comparing each tag's distinct users, in windows of time, with what its own "
        "past and the whole site's activity predict.",
        "A surge needed {trends.min_users} users and {trends.min_ratio} times the expected number, at a "
        "false discovery rate of {trends.false_discovery_rate%}.",
    ),
    "tag_trends": method_text(
        "Rising and fading tags were found by comparing the latest span of time with those before it.",
        "A tag's users had to differ from the expected number by a factor of {trends.min_change}, at a "
        "false discovery rate of {trends.false_discovery_rate%} (Benjamini and Hochberg 1995).",
    ),
}
