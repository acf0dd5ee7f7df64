"""Defines the table columns that every comparison with baselines has."""

from delicious_assets.store.schema import flag, integer, number

COMPARISON_COLUMNS = (
    number("standard_error", "The standard error of that mean."),
    flag(
        "is_beaten",
        "For a baseline, whether the method is ahead by two standard errors of the users' differences.",
        is_nullable=True,
    ),
    integer("users", "The number of users evaluated."),
)
