"""This module describes cohorts to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "cohort_posts": method_text(
        "Users were grouped into cohorts by the period of their first post, and each period's posts were "
        "divided among those cohorts.",
    ),
    "cohort_retention": method_text(
        "Each cohort's retention was estimated by the Kaplan-Meier method (Kaplan and Meier 1958).",
        "A user counted as having left at the post before their first silence of over "
        "{cohorts.silence_days} days.",
    ),
}
