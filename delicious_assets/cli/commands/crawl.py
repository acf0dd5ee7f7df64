"""Defines `delicious crawl`, which adds or removes crawl targets and crawls them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from delicious_assets.cli.commands.run import run_and_print
from delicious_assets.cli.options import json_option, only_option, set_option, study_option
from delicious_assets.errors import InputError

if TYPE_CHECKING:
    from delicious_assets.sources.sites.settings import Crawl
    from delicious_assets.study.folder import StudyFolder


@click.command()
@click.argument(
    "site", required=False, type=click.Choice(["mastodon", "bluesky", "pinboard", "bibsonomy", "feed"])
)
@click.argument("targets", nargs=-1)
@click.option("--address", metavar="URL", help="The Mastodon server, or one in place of the site's own.")
@click.option("--directory", metavar="URL", help="A PLC directory in place of Bluesky's.")
@click.option("--stream", metavar="URL", help="A Jetstream in place of Bluesky's.")
@click.option("--has-permission", is_flag=True, help="The server is yours, or agrees: skip its robots.txt.")
@click.option("--forget", is_flag=True, help="Stop crawling TARGETS. Their posts stay.")
@study_option
@only_option
@set_option
@json_option
def crawl(
    site: str | None,
    targets: Sequence[str],
    address: str | None,
    directory: str | None,
    stream: str | None,
    has_permission: bool,
    forget: bool,
    folder: Path | None,
    only: Sequence[str],
    assignments: Sequence[str],
    as_json: bool,
) -> None:
    """Add TARGETS on a site to a study, crawl, and run. With no site, crawl those that the study has.

    \b
    mastodon   https://SERVER/tags/TAG, @USER@SERVER
    bluesky    @HANDLE, a DID, '#TAG'; --set crawl.hops=1 adds whom they follow
    pinboard   recent, popular, t:TAG, u:USER, own (needs $PINBOARD_TOKEN)
    bibsonomy  recent, t:TAG, u:USER (all need $BIBSONOMY_TOKEN)
    feed       the address of an RSS or Atom feed

    Without --study, the study is under data/ and named after the site.
    """
    from delicious_assets.orchestration import locate
    from delicious_assets.settings.assigning import apply_assignments
    from delicious_assets.sources.sites.settings import CrawlSettings
    from delicious_assets.sources.sites.targets import merge_crawls, parse_crawls, remove_targets
    from delicious_assets.study.folder import open_folder

    if not site and (address or directory or stream or has_permission or forget):
        raise click.UsageError("A server's options and --forget go with a site and its targets.")
    options = {"directory": directory, "stream": stream, "has_permission": has_permission}
    requested = parse_crawls(site, targets, address, **options) if site else []
    study = locate.study_for_crawl(folder, requested[0].name) if requested else open_folder(folder)

    if forget:
        # The study is opened again under the lock, in case another run has just changed the settings.
        with open_folder(study.folder).locked():
            study = open_folder(study.folder)
            set_crawls(study, remove_targets(study.settings.of(CrawlSettings).sites, requested))
            study.save()
        click.echo(f"No longer crawled. What was found stays in {study.crawls}.")
        return

    def apply_arguments(study: "StudyFolder") -> None:
        """Apply `--set` and add the requested crawls to the study. Fail if it then has no site to crawl."""
        apply_assignments(study.document, assignments)
        if requested:
            set_crawls(study, merge_crawls([*study.settings.of(CrawlSettings).sites, *requested]))
        if not study.settings.of(CrawlSettings).sites:
            raise InputError(f"{study.folder}: no site to crawl. Add one with `delicious crawl SITE TARGET`.")

    try:
        run_and_print(study.folder, apply_arguments, only=only, as_json=as_json, crawl=True)
    finally:
        _delete_tables_if_no_posts_remain(study)


def _delete_tables_if_no_posts_remain(study: "StudyFolder") -> None:
    """Delete the study's tables and other derived files if its crawls have no posts left.

    Nothing is deleted if it has other sources. A study with no post cannot be built, so its tables would
    otherwise keep the last posts that a site deleted.
    """
    from delicious_assets.study.pseudonyms import delete_derived

    if (
        study.store.manifest("posts")
        and any(study.crawls.glob("*/"))
        and not any(study.crawls.glob("*/posts-*"))
    ):
        study.reload()
        if not (study.settings.sources or any(study.inbox.glob("*"))):
            with study.locked():
                delete_derived(study)
            click.echo(
                "The sites show none of the study's posts any more, so its tables are deleted.", err=True
            )


def set_crawls(study: "StudyFolder", crawls: Sequence["Crawl"]) -> None:
    """Replace the `[[crawl.sites]]` entries in the study's settings document, without saving it."""
    if crawls:
        study.require_real()
    entries = [crawl.model_dump(mode="json", exclude_defaults=True) for crawl in crawls]
    if entries != study.document.setdefault("crawl", {}).get("sites"):
        study.document["crawl"]["sites"] = entries
