"""These steps build the moderator's queue and deliver it to a webhook."""

from contextlib import suppress

import duckdb
import polars as pl

from delicious_assets.build import table_asset
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.mining.alerts import payloads, webhook
from delicious_assets.settings.alerts import AlertSettings
from delicious_assets.store.files import fingerprint
from delicious_assets.study import reviews
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.reviews.file import warn_of_broken_lines
from delicious_assets.study.reviews.flags import collect_flags
from delicious_assets.study.reviews.history import Review
from delicious_assets.study.reviews.ring_ids import remember_rings
from delicious_assets.study.reviews.status import with_status

_FLAGS_PER_MESSAGE = 100


def _decisions_fingerprint(study: StudyFolder) -> dict[str, str]:
    """Return a fingerprint of the decisions, without notes, so that a new decision rebuilds `alerts`."""
    decided = [
        review.model_dump_json(exclude={"note"}) for review in reviews.read(study) if review.is_decision
    ]
    return {study.reviews.name: fingerprint(decided)}


def every_flag_was_reviewed(alerts: Query) -> Rows:
    """Some accounts look like spam or act together, and await `delicious review`."""
    # User names are left out, because Dagster's event log keeps these rows.
    return sql("SELECT alert, status FROM alerts WHERE needs_review", alerts=alerts)


@table_asset(
    group="spam_and_rings/alerts",
    warnings=[every_flag_was_reviewed],
    watch=_decisions_fingerprint,
    is_live=True,
)
def alerts(
    collusion_rings: Query,
    collusion_evidence: Query,
    spam_accounts: Query,
    posts: Query,
    messages: Query,
    settings: AlertSettings,
    study: StudyFolder,
) -> Rows:
    """Build the table of ranked rings and accounts with their review status, and store the rings' ids."""
    # `posts` merges an account's repeats of one link, which `messages` keeps.
    times = sql(
        """SELECT user_id, posted_at FROM messages
           UNION ALL SELECT user_id, posted_at FROM posts ANTI JOIN messages USING (user_id)""",
        messages=messages,
        posts=posts,
    )
    found = collect_flags(collusion_rings, collusion_evidence, spam_accounts, times).pl()
    # The table that is being replaced may be the only record of its ids. It may also be damaged.
    if previous := study.store.manifest("alerts"):
        with suppress(duckdb.Error, OSError):
            remember_rings(study, study.store.view("alerts", previous))
    remember_rings(study, found)
    warn_of_broken_lines(study)
    return with_status(found, reviews.load_history(study, found), settings)


def _webhook_state(study: StudyFolder) -> dict[str, str]:
    """Return whether a webhook is set and how often it has failed, for the delivery step to watch.

    A failure changes the count, which leaves the step out of date, so that the next run tries again.
    """
    failures = sum(review.event == "post_failed" for review in reviews.read(study))
    return {"the webhook": "set", "the webhook's failures": str(failures)} if webhook.configured_url() else {}


def webhook_took_every_flag(alert_deliveries: Query) -> Rows:
    """Flags could not be posted to the webhook; `delicious review` says why. They will be sent again."""
    return sql("SELECT alert, problem FROM t WHERE NOT is_posted", t=alert_deliveries)


@table_asset(
    group="spam_and_rings/alerts", warnings=[webhook_took_every_flag], watch=_webhook_state, is_live=True
)
def alert_deliveries(alerts: Query, settings: AlertSettings, study: StudyFolder) -> Rows:
    """Post to the webhook the flags that await review and were not yet sent, and tabulate the outcome.

    Each delivery or failure is also recorded in `reviews.jsonl`. Posting stops at the first failure.
    """
    url = webhook.configured_url()
    found = sql(f"FROM alerts WHERE {bool(url)}", alerts=alerts).pl()
    history = reviews.load_history(study, found)
    # A moderator may have decided since `alerts` was built.
    waiting = with_status(found, history, settings).filter("needs_review")
    unsent = [flag for flag in waiting.iter_rows(named=True) if not history.is_posted(flag)]
    # A study is named after its first file, which may be named after a user, so pseudonyms hide the name.
    study_name = None if study.settings.posts.pseudonymize else study.folder.name
    form, is_synthetic = payloads.choose_format(url, settings), study.settings.study.is_synthetic
    announcer = payloads.Announcer(form, len(waiting), study_name, is_synthetic, settings.explorer_url)
    problem = None
    while unsent and not problem:
        message, batch = announcer.next_message(unsent[:_FLAGS_PER_MESSAGE])
        if problem := webhook.post(url, message, settings):
            reviews.append(study, [Review.now("post_failed", None, problem)])
        else:
            reviews.append(study, [Review.now("posted", flag) for flag in batch])
            del unsent[: len(batch)]
            if unsent:
                webhook.pause_between_messages()
    is_unsent = pl.col("alert").is_in([flag["alert"] for flag in unsent])
    return waiting.select(
        "alert", is_posted=~is_unsent, problem=pl.when(is_unsent).then(pl.lit(problem, pl.String))
    )
