"""The catalogue's columns for a comparison with baselines."""

from delicious_assets.store.schema import flag, integer, number

COMPARISON = (
    number("standard_error", "Of that mean."),
    flag(
        "is_beaten",
        "For a baseline, whether the method is ahead by two standard errors of the users' differences.",
        is_nullable=True,
    ),
    integer("users", "Users judged."),
)
