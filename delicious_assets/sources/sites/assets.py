"""Crawls of the study's sites."""

import time

from delicious_assets.build import table_asset
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.settings.reading import PostSettings
from delicious_assets.sources.sites import crawl_all
from delicious_assets.sources.sites.settings import CrawlSettings
from delicious_assets.study.folder import StudyFolder


def _sites_may_have_news(study: StudyFolder) -> dict[str, str]:
    return {"the time": str(time.time())} if study.settings.of(CrawlSettings).sites else {}


def every_site_answered(crawls: Query) -> Rows:
    """A crawl ended with a problem. What it had fetched by then is kept."""
    return sql("SELECT crawl, problem FROM crawls WHERE problem IS NOT NULL", crawls=crawls)


@table_asset(
    group="who_saved_what/sources", warnings=[every_site_answered], watch=_sites_may_have_news, is_live=True
)
def crawls(settings: CrawlSettings, reading: PostSettings, study: StudyFolder) -> Rows:
    return crawl_all(settings, study.crawls, hide_users=reading.pseudonymize)
