"""Times each command, Python call and page beside an earlier commit's.

    python -m benchmarks.interfaces COMMIT [SOURCE]...

The sources make one study; without any, it is a study of three posts. The two versions take turns, each with
its own study and with its bytecode and kernels compiled, as an installed package has them.
"""

import compileall
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import httpx

from benchmarks.measuring import Cost, header, measure, row
from delicious_assets import open_study
from delicious_assets.views.addresses import address

THREE_POSTS = """user,bookmark,tags,time
ann,https://duckdb.org,"sql, databases",2024-03-14
bob,https://duckdb.org,"sql, analytics",2024-04-02
bob,https://pola.rs,"dataframes, analytics",2024-04-20
"""
COMMAND = "from delicious_assets.cli import main; main()"
OPEN = "import delicious_assets, polars as pl; study = delicious_assets.open_study(sys.argv[1]); "
PYTHON_CALLS = {
    "study.table": "study.table('tag_popularity')",
    "study.sql": "study.sql('SELECT count(*) FROM posts')",
    "study.suggest_tags": "study.suggest_tags(pl.DataFrame({'user_id': sys.argv[2:], 'bookmark': ['x']}))",
}


@dataclass(frozen=True)
class Version:
    """One version's code, and the study that it builds."""

    code: Path
    study: Path

    def python(self, script: str, *arguments: object) -> list[object]:
        """Return the command line that runs a script with this version's package."""
        start = f"import sys; sys.path.insert(0, {str(self.code)!r}); "
        return [sys.executable, "-c", start + script, *arguments]

    def command(self, *arguments: object) -> Cost:
        return measure(self.python(COMMAND, *arguments, "--study", self.study))

    def build(self, *arguments: object) -> Cost:
        shutil.rmtree(self.study, ignore_errors=True)
        return self.command("run", *arguments, "--json")

    @contextmanager
    def explorer(self) -> Iterator[httpx.Client]:
        command = self.python(COMMAND, "explore", "--port", 0, "--study", self.study)
        with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as server:
            try:
                base = re.search(r"http://\S+", server.stderr.readline())[0]
                with httpx.Client(base_url=base, timeout=60, trust_env=False) as client:
                    yield client
            finally:
                server.terminate()


def check_out(commit: str, folder: Path) -> Path:
    """Unpack a commit, unless the folder holds it from an earlier use, and return its path."""
    code = folder / commit
    if not code.exists():
        code.mkdir(parents=True)
        archive = subprocess.run(["git", "archive", commit], check=True, capture_output=True).stdout
        subprocess.run(["tar", "-x", "-C", code], input=archive, check=True)
    return code


def compare(name: str, timers: Sequence[Callable[[], float]], runs: int) -> None:
    """Call the two versions' timers in turns, and print the medians of their seconds."""
    earlier, now = map(median, zip(*([timer() for timer in timers] for _ in range(runs)), strict=True))
    row(name, f"{earlier:.3g}", f"{now:.3g}", now / earlier)


def page_seconds(client: httpx.Client, target: str) -> float:
    started = time.perf_counter()
    client.get(target).raise_for_status()
    return time.perf_counter() - started


@click.command()
@click.argument("commit")
@click.argument("sources", nargs=-1, type=click.Path(exists=True, resolve_path=True))
@click.option("--builds", default=3, help="The whole builds of each version.")
@click.option("--runs", default=3, help="How often each of the others is timed.")
@click.option("--set", "settings", multiple=True, help="A setting for both studies.")
@click.option("--keep", type=click.Path(path_type=Path), help="Keep the earlier code and the studies here.")
def main(
    commit: str, sources: Sequence[str], builds: int, runs: int, settings: Sequence[str], keep: Path | None
) -> None:
    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(TemporaryDirectory()))
        versions = [
            Version(check_out(commit, folder), folder / "earlier-study"),
            Version(Path(__file__).parents[1], folder / "study"),
        ]
        if not sources:
            (folder / "three.csv").write_text(THREE_POSTS)
        arguments = [*(sources or [folder / "three.csv"]), *(f"--set={setting}" for setting in settings)]
        for version in versions:
            compileall.compile_dir(version.code / "delicious_assets", quiet=1)
            if not any(version.code.glob("delicious_assets/**/*.nbi")):
                version.build("--demo")

        def time_each(name: str, work: Callable[[Version], Cost], runs: int = runs) -> None:
            compare(name, [lambda version=version: work(version).wall for version in versions], runs)

        header("work", f"{commit}, s", "now, s", "ratio")
        time_each("a whole build", lambda version: version.build(*arguments), builds)
        study = open_study(versions[1].study)
        user, tag, bookmark = (
            study.sql(f"SELECT {column} FROM {subject}_popularity LIMIT 1").item()
            for subject, column in {"user": "user_id", "tag": "tag", "bookmark": "bookmark"}.items()
        )
        for name, command in {
            "run, with nothing new": ["run"],
            "status": ["status"],
            "tag": ["tag", tag],
            "user": ["user", user],
            "bookmark": ["bookmark", bookmark],
            "query": ["query", "FROM tag_popularity LIMIT 10"],
            "export": ["export", "tag_popularity", "-o", "-"],
            "review": ["review"],
            "suggest --user": ["suggest", "--user", user],
            "suggest --bookmark": ["suggest", "--user", user, "--bookmark", bookmark],
        }.items():
            time_each(f"delicious {name}", lambda version, command=command: version.command(*command))
        for name, call in PYTHON_CALLS.items():
            time_each(
                name, lambda version, call=call: measure(version.python(OPEN + call, version.study, user))
            )
        clients = [stack.enter_context(version.explorer()) for version in versions]
        for name, target in {
            "home": "/",
            "tag": address("tag", tag),
            "user": address("user", user),
            "bookmark": address("bookmark", bookmark),
            "search": address("search", tag[:3]),
        }.items():
            compare(f"page: {name}", [partial(page_seconds, client, target) for client in clients], runs + 2)


if __name__ == "__main__":
    main()
