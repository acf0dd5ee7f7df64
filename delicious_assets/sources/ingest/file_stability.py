"""Detects files that are still being copied, so that they are not read half-written."""

import time
from collections.abc import Collection
from pathlib import Path

import psutil


def still_changing(files: Collection[Path], quiet_seconds: float, *, wait: bool) -> set[Path]:
    """Return the files that changed in the last `quiet_seconds`, or are open for writing.

    With `wait`, first sleep until the newest change is that old.
    """
    if not files:
        return set()
    if wait:
        time.sleep(max(0.0, quiet_seconds - min(map(_seconds_since_change, files))))
    being_written = _files_open_for_writing()
    return {
        file
        for file in files
        if _seconds_since_change(file) < quiet_seconds or file.resolve() in being_written
    }


def _seconds_since_change(file: Path) -> float:
    """Return the seconds since the file last changed, or 0 if it is gone."""
    # This uses the change time, since copies often keep the original's modification time.
    try:
        return max(0.0, time.time() - file.stat().st_ctime)
    except FileNotFoundError:
        return 0.0


def _files_open_for_writing() -> set[Path]:
    """Return the files that this machine's processes have open for writing.

    Missing one does no harm, because a file that grows later is read again.
    """
    return {
        Path(file.path)
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
        if getattr(file, "mode", "w") != "r"  # Only Linux tells the mode.
    }
