"""Whole runs on a synthetic crawl: `python -m benchmarks.scale FOLDER --millions 20 build month stress`."""

import json
import shutil
import sys
from pathlib import Path

import click

from benchmarks.measuring import Cost, header, measure, row

DELICIOUS = Path(sys.executable).with_name("delicious")
POPULARITY = ("--only", "user_popularity", "--only", "tag_popularity")

# The least that any tool must do: parse the file and group it into posts.
FLOOR = """
import sys, duckdb
duckdb.connect(config={"memory_limit": sys.argv[2], "temp_directory": sys.argv[3]}).execute('''
    SET preserve_insertion_order = false;
    COPY (SELECT user_id, bookmark, list(DISTINCT lower(tag)) AS tags, min(time) AS time
          FROM read_csv($files, delim = '\t', quote = '', escape = '', header = false, columns = {
              time: 'TIMESTAMP', user_id: 'VARCHAR', bookmark: 'VARCHAR', tag: 'VARCHAR'})
          GROUP BY ALL) TO $out''', {"files": sys.argv[4:], "out": sys.argv[1]})
"""
GENERATE = """
import sys, pathlib
from delicious_assets.synthetic.crawl import STRESS_CASES, write_crawl
folder, size = pathlib.Path(sys.argv[1]), int(sys.argv[2])
write_crawl(folder, assignments=size, split_latest_month=True, stress=STRESS_CASES)
"""


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("trials", nargs=-1, type=click.Choice(["floor", "build", "month", "stress"]))
@click.option("--millions", default=20, help="Tag assignments.")
@click.option("--memory", default="8GB")
def main(folder: Path, trials: tuple[str, ...], millions: int, memory: str) -> None:
    data, study = folder / f"crawl-{millions}", folder / f"study-{millions}"
    if not data.exists():
        measure([sys.executable, "-c", GENERATE, data, millions * 10**6])
    posts, latest, follows = data / "posts.tsv", data / "latest-month.tsv", data / "follows.csv"

    def run(*arguments: object, is_fresh: bool = False) -> Cost:
        if is_fresh:
            shutil.rmtree(study, ignore_errors=True)
        return measure(
            [DELICIOUS, "run", *arguments, "--study", study, "--set", f"resources.memory={memory}", "--json"]
        )

    def show(name: str, cost: Cost, base: Cost | None = None) -> Cost:
        row(name, cost.wall, cost.cpu, cost.gigabytes, cost.wall / base.wall if base else "")
        return cost

    header(f"{millions} million", "wall, s", "CPU, s", "peak, GB", "against its base")
    floor = whole = None
    if "floor" in trials:
        out = folder / "floor.parquet"
        floor = show(
            "floor", measure([sys.executable, "-c", FLOOR, out, memory, folder / "spill", posts, latest])
        )
        out.unlink()
    if "build" in trials or "stress" in trials:
        whole = show("every asset; base: the floor", run(posts, latest, follows, is_fresh=True), floor)
        show("nothing new; base: every asset", run(), whole)
    if "stress" in trials:
        for file in sorted(set(data.iterdir()) - {posts, latest, follows}):
            show(
                f"with {file.stem}; base: every asset",
                run(posts, latest, follows, file, is_fresh=True),
                whole,
            )
    if "month" in trials:
        first = show("up to popularity, less a month", run(posts, follows, *POPULARITY, is_fresh=True))
        shutil.copytree(study, before := folder / "before", dirs_exist_ok=True)
        show("adding that month; base: the row above", run(latest, *POPULARITY), first)
        shutil.rmtree(study)
        before.rename(study)
        run()
        show("adding it to the whole graph; base: every asset", run(latest), whole)
    if whole:
        header("step", "wall, s", "peak, GB")
        for name, cost in json.loads(whole.output)["costs"].items():
            row(name, cost["seconds"], cost["gigabytes"])


if __name__ == "__main__":
    main()
