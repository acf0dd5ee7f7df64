"""Declares the step that crawls the study's sites."""

import time

from delicious_assets.build import table_asset
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.settings.reading import PostSettings
from delicious_assets.sources.sites import crawl_all
from delicious_assets.sources.sites.settings import CrawlSettings
from delicious_assets.sources.sites.texts import may_store_text
from delicious_assets.study.folder import StudyFolder


def _watch_current_time(study: StudyFolder) -> dict[str, str]:
    """Return the current time as a watched fact if the study has sites, so that every run crawls them."""
    return {"the time": str(time.time())} if study.settings.of(CrawlSettings).sites else {}


def every_site_answered(crawls: Query) -> Rows:
    """A crawl ended with a problem. What it had fetched by then is kept."""
    return sql("SELECT crawl, problem FROM crawls WHERE problem IS NOT NULL", crawls=crawls)


@table_asset(
    group="who_saved_what/sources", warnings=[every_site_answered], watch=_watch_current_time, is_live=True
)
def crawls(settings: CrawlSettings, reading: PostSettings, study: StudyFolder) -> Rows:
    """Crawl each of the study's sites, and return one row for each with its counts and any problem."""
    return crawl_all(
        settings, study.crawls, hide_users=reading.pseudonymize, keep_text=may_store_text(reading)
    )
