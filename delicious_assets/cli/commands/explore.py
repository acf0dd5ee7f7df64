"""Defines `delicious explore`, which serves the explorer on this machine."""

from collections.abc import Sequence
from pathlib import Path

import click

from delicious_assets.cli.options import study_option
from delicious_assets.errors import InputError


@click.command()
@study_option
@click.option(
    "--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 takes a free one."
)
@click.option("--read-only", "is_read_only", is_flag=True, help="Take no decisions on flags.")
@click.option(
    "--allow-host", "hosts", multiple=True, metavar="NAME", help="Answer to your own proxy's host name too."
)
@click.option(
    "--user-header",
    metavar="NAME",
    help="The header in which your proxy names who decides. Default: with --allow-host, the usual ones.",
)
def explore(
    folder: Path | None, port: int, is_read_only: bool, hosts: Sequence[str], user_header: str | None
) -> None:
    """Browse a study's users, tags, bookmarks and flags, served on this machine."""
    import os
    import socket
    from contextlib import suppress

    import duckdb
    import uvicorn

    from delicious_assets.cli.terminal import replace_controls
    from delicious_assets.compute import engine
    from delicious_assets.explorer.app import create_app
    from delicious_assets.study.folder import open_folder

    study = open_folder(folder)
    app = create_app(study.folder, is_read_only=is_read_only, hosts=hosts, user_header=user_header)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Port {port}: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from None
    config = uvicorn.Config(
        app, log_level="warning", server_header=False, ws="none", timeout_graceful_shutdown=2
    )
    with duckdb.connect() as connection, engine.session(connection, memory=study.settings.resources.memory):
        # A table's files never change, and reading a large one's footer takes longer than finding a row.
        connection.execute("SET GLOBAL parquet_metadata_cache = true")
        click.echo(replace_controls(f"{study.title}: http://127.0.0.1:{listener.getsockname()[1]}"), err=True)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
