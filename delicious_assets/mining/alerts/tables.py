"""This module describes the tables of the moderator's queue and its deliveries."""

from delicious_assets.store.schema import Column, Table, flag, instant, integer, number, text, texts

_ALERT = text("alert", "The flag's id, for `delicious review`. It changes when the members do.")

TABLES = (
    Table(
        "alerts",
        "Every ring and flagged account, and what had been decided about it when the study last ran. A flag "
        "is evidence to review, not guilt.",
        (
            _ALERT,
            integer("rank", "Its place by the sum of posts times certainty, from 1. No decision changes it."),
            text("kind", "`ring` or `account`."),
            text("status", "`new`, `grown` since it was reviewed, `cleared`, `confirmed` or `left_out`."),
            flag("needs_review", "Whether it is new or has grown."),
            integer("ring", "A ring's number in `collusion_rings`.", is_nullable=True),
            texts("users", "The account, or the ring's members.", shows="members"),
            Column("BIGINT[]", "posts", "Each user's number of posts; for a ring, of posts in its evidence."),
            texts("signs", "An account's signs of spam."),
            text("reason", "What was seen, in plain words.", shows="prose"),
            number(
                "certainty",
                "A score from 0 to 1, which is no probability. It rises as a ring's q_value falls, and with "
                "each of an account's signs.",
            ),
            number(
                "median_gap_seconds",
                "The typical gap: between a ring's posts of one thing, or between an account's own posts.",
                is_nullable=True,
            ),
            instant("last_active_at", "The time of the latest of those posts."),
            text("new_evidence", "What has grown since the decision.", is_nullable=True, shows="prose"),
            text("decision", "`cleared` or `confirmed`. Its note is in `reviews.jsonl`.", is_nullable=True),
            instant("decided_at", "When that was decided.", is_nullable=True),
        ),
        key=("alert",),
        order="needs_review DESC, rank",
    ),
    Table(
        "alert_deliveries",
        "The flags that need a review, and whether each was delivered to the webhook. It is empty if no "
        "webhook is set.",
        (
            _ALERT,
            flag("is_posted", "Whether the webhook accepted it, in this run or an earlier one."),
            text("problem", "Why it could not be delivered.", is_nullable=True),
        ),
        key=("alert",),
        order="alert",
        tier="diagnostic",
    ),
)
