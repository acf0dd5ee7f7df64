"""Describes the tables of cohorts."""

from delicious_assets.store.schema import Table, integer, number, text

_COHORT = text(
    "cohort", "The year of its users' first posts, or in a study of under two years their month, week or day."
)

TABLES = (
    Table(
        "cohort_retention",
        "The share of each cohort that was still posting some days after joining, by Kaplan and Meier's "
        "estimate. A user leaves at the post before their first silence of over `cohorts.silence_days`.",
        (
            _COHORT,
            integer("days", "Days since the user's first post."),
            number("retained", "The share of the cohort that had not left by then."),
            number("low", "The lower end of its 95% interval."),
            number("high", "The upper end of its 95% interval."),
            integer("users", "The cohort's users, without those who joined too late to be seen to leave."),
            integer("at_risk", "Those who are known to have stayed for longer than this."),
            integer("silence_days", "The longest break in posting that does not count as leaving."),
        ),
        key=("cohort", "days"),
        order="cohort, days",
        cites="Kaplan and Meier (1958). Nonparametric estimation from incomplete observations. "
        "Journal of the American Statistical Association 53(282).",
    ),
    Table(
        "cohort_posts",
        "Each period's posts, by when their authors joined.",
        (
            text("period", "The year, month, week or day of the posts, in the same unit as `cohort`."),
            _COHORT,
            integer("users", "The cohort's users who posted in the period."),
            integer("posts", "Their posts in the period."),
            number("share", "Their share of the period's posts."),
        ),
        key=("period", "cohort"),
        order="period, cohort",
    ),
)
