"""The `delicious` command."""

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
from delicious_assets.cli.terminal import escaping_controls, plain
from delicious_assets.compute.allocator import limit_arenas
from delicious_assets.errors import OUT_OF_MEMORY, InputError, is_out_of_memory, machine_fault

_LONGEST_PATH = 200
_IN_A_FILE = "a file stands where this path needs a folder. Name another place"
_READ_ONLY = "you may not read or write here. Name a place where you may, with --study or --output"
_BAD_PATHS = {
    errno.ENAMETOOLONG: "the name is too long for this disk. Choose a shorter one",
    errno.ENOTDIR: _IN_A_FILE,
    errno.EEXIST: _IN_A_FILE,
    errno.EACCES: _READ_ONLY,
    errno.EROFS: _READ_ONLY,
}


class _BadInput(click.ClickException):
    exit_code = 2


class _PlainErrors(click.Group):
    """Bad input exits with 2, and a lack of memory or disk with 1, each with one message."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with escaping_controls():
                return super().invoke(ctx)
        except (BrokenPipeError, click.ClickException):
            raise
        except Exception as error:
            if (failure := _explained(error)) is None:
                raise
            raise type(failure)(plain(failure.message)) from None


def _explained(error: Exception) -> click.ClickException | None:
    """Put an error into words for the user, unless it is a bug."""
    if is_out_of_memory(error):
        return click.ClickException(f"The command {OUT_OF_MEMORY}")
    if isinstance(error, InputError):
        return _BadInput(str(error))
    if isinstance(error, OSError) and error.errno in _BAD_PATHS:
        return _BadInput(f"{_shown(error.filename)}: {_BAD_PATHS[error.errno]}.")
    fault = machine_fault(error) or (error if isinstance(error, OSError) else None)
    if fault is None:
        return None
    cause = str(fault).partition("\n")[0]
    if isinstance(fault, OSError) and fault.strerror:
        cause = f"{_shown(fault.filename)}: {fault.strerror}".removeprefix(": ")
    return click.ClickException(f"{cause}. No table is harmed; mend this and run again.")


def _shown(path: object) -> str:
    """A draft's name means nothing to users, and a very long name would fill their screen."""
    text = re.sub(r"/\.\w{32}\.draft$", "", str(path or ""))
    return text if len(text) < _LONGEST_PATH else f"{text[:_LONGEST_PATH]}…"


def _commands() -> list[click.Command]:
    """Those of `commands`, whose modules import what is heavy only when they run, so that help is quick."""
    modules = [
        import_module(f"{commands.__name__}.{module.name}") for module in iter_modules(commands.__path__)
    ]
    return [
        value for module in modules for value in vars(module).values() if isinstance(value, click.Command)
    ]


@click.group(cls=_PlainErrors, commands=_commands())
@click.version_option(package_name="delicious-assets")
def main() -> None:
    """Study a tagging community: who saves what, with which tags, and who follows whom."""
    if sys.platform != "linux" and (sys.platform, platform.machine()) != ("darwin", "arm64"):
        raise click.UsageError(
            "delicious runs on Linux, and on macOS with Apple silicon. On Windows, use WSL."
        )
    # Dagster keeps a million small objects alive, which the collector would keep walking over, at exit too.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    limit_arenas()
