"""Crawls sites. Each crawler turns a site's pages into files of posts and follows, which become sources."""

import logging
from pathlib import Path

import polars as pl

from delicious_assets.sources.sites.clock import Clock
from delicious_assets.sources.sites.settings import CrawlSettings

_log = logging.getLogger(__name__)

_OUTCOME_SCHEMA = pl.Schema(
    {
        "crawl": pl.String(),
        "site": pl.String(),
        "requests": pl.Int64(),
        "posts": pl.Int64(),
        "follows": pl.Int64(),
        "deleted": pl.Int64(),
        "is_complete": pl.Boolean(),
        "problem": pl.String(),
        "note": pl.String(),
        "crawled_at": pl.Datetime("us", "UTC"),
    }
)


def crawl_all(
    settings: CrawlSettings,
    folder: Path,
    *,
    hide_users: bool = False,
    keep_text: bool = True,
    clock: Clock | None = None,
) -> pl.DataFrame:
    """Update each site's crawl in its own folder under `folder`, and return the rows of the `crawls` table.

    A site's failure is never raised: it becomes that row's `problem`, and what was fetched before it is kept.
    Problems and notes may name the accounts crawled, so with `hide_users` their text is only logged.
    Without `keep_text`, new messages are stored with a fingerprint in place of their text.
    """
    from delicious_assets.sources.sites.runner import run_crawl

    if settings.sites and not settings.contact:
        _log.info("Let sites' owners reach you: --set crawl.contact=ADDRESS goes into the User-Agent.")
    outcomes = []
    for crawl in settings.sites:
        _log.info("Crawling %s.", crawl.name)
        outcome = run_crawl(crawl, settings, folder / crawl.name, clock or Clock(), keep_text=keep_text)
        _log.info(
            "%(crawl)s: new posts %(posts)d, new follows %(follows)d, deleted %(deleted)d, "
            "requests %(requests)d.",
            outcome,
        )
        if outcome["note"]:
            state = "" if outcome["is_complete"] else " is not complete"
            _log.warning("%s%s: %s.", crawl.name, state, outcome["note"])
        if hide_users and outcome["problem"]:
            _log.warning("%(crawl)s failed: %(problem)s.", outcome)
        hidden = [name for name in ("problem", "note") if hide_users and outcome[name]]
        outcomes.append(outcome | dict.fromkeys(hidden, f"{crawl.name}: see the run's output"))
    return pl.DataFrame(outcomes, schema=_OUTCOME_SCHEMA)
