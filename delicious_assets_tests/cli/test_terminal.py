"""Users' text cannot drive a terminal, and reaches files and pipes as it is."""

import json
import os
import pty
import subprocess
import sys
import termios
import tty
from contextlib import suppress

import pytest

from delicious_assets_tests.studies import delicious, new_study, posts_csv

CONTROLS = "\x1b\x07\x7f\x9b\u202e\u2066"
TEXT = "a\x1b[31mb\x07\x7f\x9b\u202e\u2066z"
QUERY = f"SELECT '{TEXT}' AS text"


@pytest.fixture
def study(build_once):
    files = {"posts.csv": posts_csv([("ann", "x", ["a\x9b\u202ez"], "2008-01-10")])}
    return build_once(
        "controls", lambda folder: new_study(folder, files), "--only", "posts", "--only", "titles"
    )


def on_a_terminal(study, *arguments):
    reader, terminal = pty.openpty()
    tty.setraw(terminal)
    termios.tcsetwinsize(terminal, (24, 100))
    command = [sys.executable, "-c", "from delicious_assets.cli import main; main()", *arguments]
    shown = b""
    with subprocess.Popen([*command, "--study", study.folder], stdout=terminal, stderr=terminal):
        os.close(terminal)
        # Linux ends a terminal's output with an error.
        with os.fdopen(reader, "rb", buffering=0) as screen, suppress(OSError):
            while chunk := screen.read(4096):
                shown += chunk
    assert not set(CONTROLS) & set(shown.decode())
    return shown.decode()


def test_json_on_a_terminal_parses_to_the_same_text(study):
    assert json.loads(on_a_terminal(study, "query", QUERY, "--format", "json")) == [{"text": TEXT}]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["query", QUERY, "--format", "csv"], r"a\u001b[31mb\u0007\u007f\u009b\u202e\u2066z"),
        (["query", QUERY], "[31mb"),
        (["query", f"SELECT '{TEXT}'::INTEGER"], "Error: Conversion"),
        (["export", "posts", "-o", "-"], r"\u202ez"),
        (["export", "posts", "-o", "-", "--format", "parquet"], "is binary"),
    ],
)
def test_no_control_character_reaches_a_terminal(study, arguments, words):
    assert words in on_a_terminal(study, *arguments)


def test_a_pipe_gets_the_exact_text(study):
    assert delicious("query", QUERY, "--format", "csv", "--study", study.folder).stdout == f"text\n{TEXT}\n"
