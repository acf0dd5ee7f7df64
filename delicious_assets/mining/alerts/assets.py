"""The moderator's queue, and its delivery to a webhook."""

from contextlib import suppress

import duckdb
import polars as pl

from delicious_assets.build import table_asset
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.mining.alerts import webhook
from delicious_assets.settings.alerts import AlertSettings
from delicious_assets.store.files import fingerprint
from delicious_assets.study import reviews
from delicious_assets.study.folder import StudyFolder
from delicious_assets.study.reviews.flags import flags
from delicious_assets.study.reviews.history import Review
from delicious_assets.study.reviews.ring_ids import remember_rings
from delicious_assets.study.reviews.status import with_status

_FLAGS_A_MESSAGE = 100


def _decisions(study: StudyFolder) -> dict[str, str]:
    decided = [
        review.model_dump_json(exclude={"note"}) for review in reviews.read(study) if review.is_decision
    ]
    return {study.reviews.name: fingerprint(decided)}


def every_flag_was_reviewed(alerts: Query) -> Rows:
    """Some flags are new or have grown. `delicious review` lists them."""
    # No names: Dagster's event log keeps these rows.
    return sql("SELECT alert, status FROM alerts WHERE needs_review", alerts=alerts)


@table_asset(
    group="spam_and_rings/alerts", warnings=[every_flag_was_reviewed], watch=_decisions, is_live=True
)
def alerts(
    collusion_rings: Query,
    collusion_evidence: Query,
    spam_accounts: Query,
    settings: AlertSettings,
    study: StudyFolder,
) -> Rows:
    found = flags(collusion_rings, collusion_evidence, spam_accounts).pl()
    # The table that is being replaced may be the only record of its ids. It may also be damaged.
    if previous := study.store.manifest("alerts"):
        with suppress(duckdb.Error, OSError):
            remember_rings(study, study.store.view("alerts", previous))
    remember_rings(study, found)
    return with_status(found, reviews.history(study, found), settings)


def _webhook_state(study: StudyFolder) -> dict[str, str]:
    """Each failure is counted, which leaves the step that met it out of date."""
    failures = sum(review.event == "post_failed" for review in reviews.read(study))
    return {"the webhook": "set", "the webhook's failures": str(failures)} if webhook.address() else {}


def webhook_took_every_flag(alert_deliveries: Query) -> Rows:
    """Flags could not be posted to the webhook; `delicious review` says why. They will be sent again."""
    return sql("SELECT alert, problem FROM t WHERE NOT is_posted", t=alert_deliveries)


@table_asset(
    group="spam_and_rings/alerts", warnings=[webhook_took_every_flag], watch=_webhook_state, is_live=True
)
def alert_deliveries(alerts: Query, settings: AlertSettings, study: StudyFolder) -> Rows:
    url = webhook.address()
    found = sql(f"FROM alerts WHERE {bool(url)}", alerts=alerts).pl()
    history = reviews.history(study, found)
    # A moderator may have decided since `alerts` was built.
    waiting = with_status(found, history, settings).filter("needs_review")
    due = [flag for flag in waiting.iter_rows(named=True) if not history.is_posted(flag)]
    # A study is named after its first file, and a personal export after its user.
    name = None if study.settings.posts.pseudonymize else study.folder.name
    problem = None
    while due and not problem:
        batch = due[:_FLAGS_A_MESSAGE]
        message = webhook.message(batch, study=name, is_synthetic=study.settings.study.is_synthetic)
        if problem := webhook.post(url, message, settings):
            reviews.append(study, [Review.now("post_failed", None, problem)])
        else:
            reviews.append(study, [Review.now("posted", flag) for flag in batch])
            del due[:_FLAGS_A_MESSAGE]
    is_due = pl.col("alert").is_in([flag["alert"] for flag in due])
    return waiting.select(
        "alert", is_posted=~is_due, problem=pl.when(is_due).then(pl.lit(problem, pl.String))
    )
