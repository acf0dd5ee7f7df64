"""A whole run beside the same at an earlier commit: `python -m benchmarks.earlier COMMIT SOURCE`."""

import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from benchmarks.measuring import header, measure, row

RUN = "import sys; sys.path.insert(0, sys.argv.pop(1)); from delicious_assets.cli import main; main()"


@click.command()
@click.argument("commit")
@click.argument("source", type=click.Path(exists=True, resolve_path=True))
@click.option("--runs", default=3, help="Of each version, in turns, after one that compiles its kernels.")
def main(commit: str, source: str, runs: int) -> None:
    with TemporaryDirectory() as scratch:
        archive = subprocess.run(["git", "archive", commit], check=True, capture_output=True).stdout
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        trees = {commit: Path(scratch), "this": Path(__file__).parents[1]}
        walls: dict[str, list[float]] = {name: [] for name in trees}
        for run in range(runs + 1):
            for number, (name, tree) in enumerate(trees.items()):
                study = Path(scratch, f"study-{run}-{number}")
                walls[name].append(
                    measure([sys.executable, "-c", RUN, tree, "run", source, "--study", study]).wall
                )
    header("version", "first run, s", "median of the others, s", f"against {commit}")
    for name, (first, *others) in walls.items():
        row(name, first, median(others), median(others) / median(walls[commit][1:]))


if __name__ == "__main__":
    main()
