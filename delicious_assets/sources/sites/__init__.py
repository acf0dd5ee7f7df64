"""Crawlers. Each turns a site's pages into files of posts and follows, which are then ordinary sources."""

from pathlib import Path

import polars as pl

from delicious_assets.settings.crawls import CrawlSettings
from delicious_assets.sources.sites.clock import Clock

_OUTCOMES = pl.Schema(
    {
        "crawl": pl.String(),
        "site": pl.String(),
        "requests": pl.Int64(),
        "posts": pl.Int64(),
        "follows": pl.Int64(),
        "is_complete": pl.Boolean(),
        "problem": pl.String(),
        "note": pl.String(),
        "crawled_at": pl.Datetime("us", "UTC"),
    }
)


def crawl_all(settings: CrawlSettings, folder: Path, *, clock: Clock | None = None) -> pl.DataFrame:
    """Bring each site's crawl, in its own folder under `folder`, up to date. Returns one row a site.

    A site's failure is never raised: it is that row's `problem`, and what came before it is kept.
    """
    from delicious_assets.sources.sites.runner import run_crawl

    outcomes = [run_crawl(crawl, settings, folder / crawl.name, clock or Clock()) for crawl in settings.sites]
    return pl.DataFrame(outcomes, schema=_OUTCOMES)
