"""Defines `delicious erase`, which removes a person from a study's crawls."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from delicious_assets.cli.commands.crawl import set_crawls
from delicious_assets.cli.commands.run import run_and_print
from delicious_assets.cli.options import only_option, study_option
from delicious_assets.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from delicious_assets.study.folder import StudyFolder


@click.command()
@click.argument("name")
@click.option("--unseen", is_flag=True, help="Keep out someone whom no crawl has met yet.")
@study_option
@only_option
def erase(name: str, unseen: bool, folder: Path | None, only: Sequence[str]) -> None:
    """Erase a person from a study's crawls and all that was derived from them, and keep them out.

    NAME is a user as the study shows them: an id, a Bluesky handle or a pseudonym. Their posts and follows
    go, with others' follows and reposts of them. The study is then built again. This cannot be undone.
    """
    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.orchestration import history
    from delicious_assets.sources.ingest.listing import list_sources
    from delicious_assets.study.folder import open_folder

    with open_folder(folder).locked():
        # The study is opened again under the lock, in case another run has just changed the settings.
        study = open_folder(folder)
        with history.explaining_damage(study):
            ids, removed = _erase_person(name, study, is_unseen=unseen)
    click.echo(
        f"Erased {removed:,} posts and follows from the crawls, and every table, cache, report and run.\n"
        "Your own files, databases, exports and backups are not changed."
    )
    if list_sources(study):
        run_and_print(study.folder, lambda _: None, only=only, as_json=False)
        if remaining_id := _find_remaining_id(study, ids):
            raise InputError(
                replace_controls(
                    f"{remaining_id} is also in a source file or database. "
                    "Remove them there, or set scope.exclude_users."
                )
            )


def _erase_person(name: str, study: "StudyFolder", *, is_unseen: bool) -> tuple[set[str], int]:
    """Erase a person from the crawls and reviews, block them from later crawls, and delete derived data.

    Return every id that tables may have for them, and the number of rows removed. The caller must hold the
    study's lock.
    """
    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.compute.keyed_hashes import pseudonym
    from delicious_assets.orchestration import purging
    from delicious_assets.sources.sites import erasing
    from delicious_assets.sources.sites.erased import ErasedNames
    from delicious_assets.sources.sites.settings import CrawlSettings
    from delicious_assets.study import pseudonyms, reviews
    from delicious_assets.study.ownership import refuse_foreign_files

    refuse_foreign_files(study)
    has_key = study.settings.posts.pseudonymize or study.key_file.exists()
    to_pseudonym = partial(pseudonym, key=pseudonyms.pseudonym_key(study)) if has_key else str
    people, erased = erasing.people_in(study.crawls), ErasedNames(study.crawls)
    spellings = {name, name.removeprefix("@").lower()}
    if not (names := erasing.resolve_names(name, people, to_pseudonym)):
        if not (is_unseen or any(spelling in erased for spelling in spellings)):
            known = [handle or user for user, handle in people.items()]
            raise InputError(
                replace_controls(
                    f"{name} is in no crawl of {study.title}. {did_you_mean(name, known)}".strip()
                )
                + " To keep them out of later crawls, add --unseen. "
                "For files and databases, see scope.exclude_users."
            )
        names = spellings
    ids = names | set(map(to_pseudonym, names))
    # In this order, the command finishes the job if it is run again after a crash.
    reviews.forget(study, ids)
    erased.add(names)
    pseudonyms.delete_derived(study)
    purging.wipe(study)
    removed, entries = erasing.erase(names, study.crawls, study.settings.of(CrawlSettings).sites)
    set_crawls(study, entries)
    study.save()
    return ids, removed


def _find_remaining_id(study: "StudyFolder", ids: set[str]) -> str | None:
    """Return one of these user ids that still occurs in `posts` or `follows`, or None if none does."""
    from delicious_assets.compute.engine import literal, sql

    tables = {name: study.rows(name) for name in ("posts", "follows") if study.store.intact_manifest(name)}
    user_columns = {"posts": "user_id", "follows": "unnest([fan_id, user_id])"}
    id_literals = ", ".join(map(literal, ids))
    found = (
        sql(
            f"SELECT min(id) FROM (SELECT {user_columns[name]} AS id FROM t) WHERE id IN ({id_literals})",
            t=rows,
        ).value()
        for name, rows in tables.items()
    )
    return next(filter(None, found), None)
