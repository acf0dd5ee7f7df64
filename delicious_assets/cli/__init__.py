"""Defines the `delicious` command group, and turns expected failures into one-line messages."""

import atexit
import errno
import gc
import platform
import re
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from delicious_assets.cli import commands
from delicious_assets.cli.terminal import escaping_controls, replace_controls
from delicious_assets.compute.allocator import limit_arenas
from delicious_assets.errors import OUT_OF_MEMORY, InputError, find_machine_fault, is_out_of_memory

_MAX_PATH_LENGTH = 200
_NOT_A_FOLDER = "a file stands where this path needs a folder. Name another place"
_READ_ONLY = "you may not read or write here. Name a place where you may, with --study or --output"
_PATH_ERROR_MESSAGES = {
    errno.ENAMETOOLONG: "the name is too long for this disk. Choose a shorter one",
    errno.ENOTDIR: _NOT_A_FOLDER,
    errno.EEXIST: _NOT_A_FOLDER,
    errno.EACCES: _READ_ONLY,
    errno.EROFS: _READ_ONLY,
}


class _BadInput(click.ClickException):
    """Reports bad input or usage, with exit status 2."""

    exit_code = 2


class _ErrorReportingGroup(click.Group):
    """Runs the commands, and reports an expected failure as one message instead of a traceback.

    Bad input exits with 2, and a lack of memory or disk space with 1.
    """

    def invoke(self, ctx: click.Context) -> Any:
        """Run the chosen command with terminal controls escaped, and convert its expected errors."""
        try:
            with escaping_controls():
                return super().invoke(ctx)
        except (BrokenPipeError, click.ClickException):
            raise
        except Exception as error:
            if (failure := _as_click_error(error)) is None:
                raise
            raise type(failure)(replace_controls(failure.message)) from None


def _as_click_error(error: Exception) -> click.ClickException | None:
    """Convert an expected error into a Click error with a message for users. Return None for a bug."""
    if is_out_of_memory(error):
        return click.ClickException(f"The command {OUT_OF_MEMORY}")
    if isinstance(error, InputError):
        return _BadInput(str(error))
    if isinstance(error, OSError) and error.errno in _PATH_ERROR_MESSAGES:
        return _BadInput(f"{_format_path(error.filename)}: {_PATH_ERROR_MESSAGES[error.errno]}.")
    fault = find_machine_fault(error) or (error if isinstance(error, OSError) else None)
    if fault is None:
        return None
    cause = str(fault).partition("\n")[0]
    if isinstance(fault, OSError) and fault.strerror:
        cause = f"{_format_path(fault.filename)}: {fault.strerror}".removeprefix(": ")
    return click.ClickException(f"{cause}. No table is harmed; mend this and run again.")


def _format_path(path: object) -> str:
    """Format a path for an error message, without a temporary draft's name and cut to a readable length."""
    text = re.sub(r"/\.\w{32}\.draft$", "", str(path or ""))
    return text if len(text) < _MAX_PATH_LENGTH else f"{text[:_MAX_PATH_LENGTH]}…"


def _discover_commands() -> list[click.Command]:
    """Import every module of the `commands` package, and return the Click commands that they define.

    Those modules import heavy libraries only when a command runs, so that `--help` is quick.
    """
    modules = [
        import_module(f"{commands.__name__}.{module.name}") for module in iter_modules(commands.__path__)
    ]
    return [
        value for module in modules for value in vars(module).values() if isinstance(value, click.Command)
    ]


@click.group(cls=_ErrorReportingGroup, commands=_discover_commands())
@click.version_option(package_name="delicious-assets")
@click.pass_context
def main(context: click.Context) -> None:
    """Study a tagging community: who saves what, with which tags, and who follows whom."""
    if sys.platform != "linux" and (sys.platform, platform.machine()) != ("darwin", "arm64"):
        raise click.UsageError(
            "delicious runs on Linux, and on macOS with Apple silicon. On Windows, use WSL."
        )
    # Dagster keeps a million small objects alive, which the collector would keep walking over, at exit too.
    # A run can wait longest, since each of its large steps collects its own garbage.
    gc.set_threshold(2_000_000 if context.invoked_subcommand == "run" else 50_000)
    atexit.register(gc.freeze)
    limit_arenas()
