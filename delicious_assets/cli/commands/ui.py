"""Defines `delicious ui`, which serves the Dagster UI and runs its daemon."""

import os
import runpy
import signal
import socket
import sys
import threading
import time
import warnings
from contextlib import suppress
from pathlib import Path

import click

from delicious_assets.cli.options import study_option
from delicious_assets.errors import InputError

_HOST = "127.0.0.1"


@click.command()
@study_option
@click.option("--port", default=3000, show_default=True, help="The port to serve on.")
def ui(folder: Path | None, port: int) -> None:
    """Serve the Dagster UI on this machine. Its daemon runs the schedule and the sensor."""
    from delicious_assets.orchestration import editing, history, locate
    from delicious_assets.orchestration.calendar import calendar_ends
    from delicious_assets.orchestration.instance import open_instance
    from delicious_assets.study.ownership import refuse_foreign_files

    study = locate.study_to_run(folder)
    refuse_foreign_files(study)
    try:
        socket.create_server((_HOST, port)).close()
    except (OSError, OverflowError):
        raise InputError(f"Port {port} is taken, or not allowed. Choose another with --port.") from None
    if not calendar_ends(study):
        # A new study is read once to learn its months. If that fails, its first run will say why.
        with suppress(InputError):
            editing.prepare(study.folder, locate.make_demo if locate.is_new_demo(study) else lambda _: None)
        study.reload()
    with history.explaining_damage(study), open_instance(study) as instance:
        # These reads reveal a damaged run history now, while the error can still be explained.
        instance.get_runs(limit=1)
        instance.all_asset_keys()
    home = Path(os.environ.get("DAGSTER_HOME") or study.dagster_home).resolve()
    os.environ.update(DAGSTER_HOME=str(home), DELICIOUS_STUDY=str(study.folder))
    os.chdir(study.folder)
    threading.Thread(
        target=_print_address_when_ready, args=(study.title, f"http://{_HOST}:{port}"), daemon=True
    ).start()
    # This warning recommends `dg dev`, which needs a project's folder.
    warnings.filterwarnings("ignore", message=".*dev_command.*")
    # A script's background job ignores SIGINT, and Dagster would then ignore SIGTERM too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    options = ["-h", _HOST, "-p", str(port), "--log-level", "warning"]
    sys.argv = ["dagster", "dev", "-m", "delicious_assets.workspace", *options]
    runpy.run_module("dagster", run_name="__main__")


def _print_address_when_ready(title: str, address: str) -> None:
    """Poll the Dagster server until it answers, and then print its address."""
    import httpx

    while True:
        with suppress(httpx.HTTPError):
            httpx.get(f"{address}/server_info", trust_env=False).raise_for_status()
            click.echo(f"{title}: {address}", err=True)
            return
        time.sleep(0.5)
