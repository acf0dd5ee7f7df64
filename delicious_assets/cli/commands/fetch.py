"""Defines `delicious fetch`, which downloads a public data set."""

import shlex
from pathlib import Path

import click

from delicious_assets.errors import InputError


@click.command()
@click.argument("name", type=click.Choice(["hetrec-delicious", "hetrec-lastfm"]))
@click.option(
    "--to",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="data/downloads",
    show_default=True,
    help="The folder to put the zip in.",
)
@click.option(
    "--address",
    envvar="DELICIOUS_FETCH_ADDRESS",
    show_envvar=True,
    metavar="URL",
    help="A mirror of the publisher's folder of zips.",
)
def fetch(name: str, folder: Path, address: str | None) -> None:
    """Download a real data set from its publisher, and show its terms."""
    from delicious_assets.sources.fetch import DATA_SETS, PUBLISHER, DownloadError, download

    click.echo(DATA_SETS[name].terms)
    try:
        path = download(DATA_SETS[name], folder, address=PUBLISHER if address is None else address)
    except DownloadError as error:
        raise click.ClickException(f"{error}. Try again, or name a mirror with --address.") from None
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be written: {error.strerror}. Choose another with --to."
        ) from None
    click.echo(f"\nThe set is in {path}. Study it with:\n  delicious run {shlex.quote(str(path))}")
