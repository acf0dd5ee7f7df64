"""Whole runs on a synthetic crawl: `python -m benchmarks.scale FOLDER --millions 20 day month`."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import polars as pl

from benchmarks.measuring import Cost, header, measure, row
from delicious_assets_tests.processes import DELICIOUS

POSTS = "posts.tsv", "latest-month.tsv"
# With what is upstream: `posts`, every monthly table and the three rankings.
UP_TO_POPULARITY = [
    f"--only={name}" for name in ("monthly_jaccard", "close_posts", "tag_pairs", "user_popularity")
]

# The least that any tool must do: parse the file and group it into posts.
# It is tuned: DuckDB spills lists slowly, so joining a post's tags as text is far quicker on a large file.
FLOOR = """
import sys, duckdb
memory, out, *files = sys.argv[1:]
duckdb.connect(config={"memory_limit": memory, "temp_directory": out + ".spill"}).execute(f'''
    SET preserve_insertion_order = false;
    SET enable_progress_bar = false;
    COPY (SELECT user_id, bookmark, min(time) AS time,
              list_distinct(string_split(string_agg(lower(tag), chr(0)), chr(0))) AS tags
          FROM read_csv($files, delim = '\t', quote = '', escape = '', header = false, columns = {{
              time: 'TIMESTAMP', user_id: 'VARCHAR', bookmark: 'VARCHAR', tag: 'VARCHAR'}})
          GROUP BY user_id, bookmark) TO $out''', {"files": files, "out": out})
"""
GENERATE = """
import sys, pathlib
from delicious_assets.synthetic.crawl import STRESS_CASES, write_crawl
folder, size = pathlib.Path(sys.argv[1]), int(sys.argv[2])
write_crawl(folder, assignments=size, split_latest_month=True, stress=STRESS_CASES)
"""


@dataclass(frozen=True)
class Bench:
    data: Path
    study: Path
    memory: str

    def floor(self) -> Cost:
        out, files = self.study.with_name("floor.parquet"), self.files(*POSTS)
        cost = measure([sys.executable, "-c", FLOOR, self.memory, out, *files])
        out.unlink()
        return cost

    def build(self, *arguments: object) -> Cost:
        shutil.rmtree(self.study, ignore_errors=True)
        return self.update(*arguments)

    def update(self, *arguments: object) -> Cost:
        settings = (
            f"--set=resources.memory={self.memory}",
            "--set=study.is_synthetic=true",
            "--set=schedule.quiet_seconds=0",
        )
        return measure([DELICIOUS, "run", *arguments, "--study", self.study, *settings, "--json"])

    def files(self, *names: str) -> list[Path]:
        return [self.data / name for name in names]


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument(
    "trials",
    nargs=-1,
    type=click.Choice(["papers", "day", "history", "addresses", "month", "memory", "stress"]),
)
@click.option("--millions", default=20, help="Tag assignments.")
@click.option("--memory", default="8GB")
def main(folder: Path, trials: tuple[str, ...], millions: int, memory: str) -> None:
    """Generate the crawl, time its floor and build every asset. Then run any further TRIALS."""
    bench = Bench(folder / f"crawl-{millions}", folder / f"study-{millions}", memory)
    if not bench.data.exists():
        measure([sys.executable, "-c", GENERATE, bench.data, millions * 10**6])
    header(f"{millions} million", "wall, s", "CPU, s", "peak, GB", "against its base")
    files = bench.files(*POSTS, "follows.csv")
    everything, floor = beside_the_floor("every asset", bench, lambda: bench.build(*files))
    reading = sum(costs(everything)[step]["seconds"] for step in ("reading", "sources", "posts"))
    row("of which reading and `posts`; base: that floor", reading, "", "", reading / floor)
    show("nothing new; base: every asset", bench.update(), everything)
    by_step = {"every asset": everything}
    if {"day", "history"} & set(trials):
        day, _ = beside_the_floor("a new day, live", bench, lambda: add_a_day(bench))
        by_step["a new day"] = day
        if "history" in trials:
            by_step["less history"] = add_a_day_to_less_history(bench, day)
    if "addresses" in trials:
        by_step["addresses"] = add_a_day_of_addresses(bench)
    if "month" in trials:
        by_step["a new month"] = add_a_month(bench)
    if "papers" in trials:
        # A study of its own, so that the whole one stays for other benchmarks.
        alone = replace(bench, study=bench.study.with_name("papers"))
        by_step["papers"], _ = beside_the_floor(
            "only the papers", alone, lambda: alone.build(*files, "--only=papers")
        )
    if "memory" in trials:
        by_step["in 2GB"] = show(
            "in 2GB; base: every asset", replace(bench, memory="2GB").build(*files), everything
        )
    if "stress" in trials:
        stressed = bench.build(*sorted(bench.data.iterdir()))
        by_step["stressed"] = show("with all the stress cases; base: every asset", stressed, everything)
    show_steps(by_step)


def beside_the_floor(name: str, bench: Bench, work: Callable[[], Cost]) -> tuple[Cost, float]:
    """With the floor's mean seconds just before and just after, since a machine's speed drifts."""
    before, cost, after = bench.floor(), work(), bench.floor()
    floor = (before.wall + after.wall) / 2
    base = f"the tuned floor, {before.wall:.1f} and {after.wall:.1f} s"
    row(f"{name}; base: {base}", cost.wall, cost.cpu, cost.gigabytes, cost.wall / floor)
    return cost, floor


def lines(file: Path) -> pl.LazyFrame:
    names = ["time", "user", "bookmark", "tag"]
    return pl.scan_csv(
        file, has_header=False, separator="\t", quote_char=None, infer_schema=False, new_columns=names
    )


def save(rows: pl.LazyFrame, file: Path) -> None:
    rows.sink_csv(file, include_header=False, separator="\t", quote_style="never", mkdir=True)


def add_a_day(bench: Bench) -> Cost:
    """In a month that is full: the last day's posts once more, of new bookmarks."""
    day = pl.col("time").str.head(len("YYYY-MM-DD"))
    again = lines(bench.data / "latest-month.tsv").filter(day == day.max())
    save(again.with_columns(pl.col("bookmark") + "b"), bench.study / "inbox" / "day.tsv")
    return bench.update("--only=live")


@contextmanager
def rewritten(bench: Bench, change: Callable[[pl.LazyFrame], pl.LazyFrame]) -> Iterator[Bench]:
    """With other posts, and its live tables built."""
    with TemporaryDirectory(dir=bench.data.parent) as folder:
        other = replace(bench, data=Path(folder, "crawl"), study=Path(folder, "study"))
        for name in POSTS:
            save(change(lines(bench.data / name)), other.data / name)
        other.build(*other.files(*POSTS), *bench.files("follows.csv"), "--only=live")
        yield other


def add_a_day_to_less_history(bench: Bench, day: Cost) -> Cost:
    """Nine months are what the search for the last day's bursts reads."""
    month = pl.col("time").str.head(len("YYYY-MM"))
    months = lines(bench.data / "posts.tsv").group_by(month).len().sort("time").collect(engine="streaming")
    with rewritten(bench, lambda rows: rows.filter(month >= months["time"][-8])) as short:
        share = months["len"].tail(8).sum() / months["len"].sum()
        return show(f"that day, with {share:.0%} of the history; base: with all", add_a_day(short), day)


def add_a_day_of_addresses(bench: Bench) -> Cost:
    """Of 100,000 sites, some far more used than others. Each address is respelt, so has a row in `titles`."""
    site = (100_000 ** (pl.col("bookmark").hash() / 2**64)).cast(pl.Int32)
    address = pl.format("http://www.site{}.example/articles/{}", site, "bookmark")
    with rewritten(bench, lambda rows: rows.with_columns(bookmark=address)) as other:
        return beside_the_floor("a new day, with addresses for ids", other, lambda: add_a_day(other))[0]


def add_a_month(bench: Bench) -> Cost:
    bench = replace(bench, study=bench.study.with_name("monthly"))
    first = bench.build(*bench.files("posts.tsv", "follows.csv"), *UP_TO_POPULARITY)
    show("counts and rankings, less a month", first)
    shutil.copy(bench.data / "latest-month.tsv", bench.study / "inbox")
    added = bench.update(*UP_TO_POPULARITY)
    return show("adding that month; base: the row above", added, first)


def show(name: str, cost: Cost, base: Cost | None = None) -> Cost:
    row(name, cost.wall, cost.cpu, cost.gigabytes, cost.wall / base.wall if base else "")
    return cost


def costs(run: Cost) -> dict[str, dict[str, float]]:
    return json.loads(run.output)["costs"]


def show_steps(runs: dict[str, Cost]) -> None:
    each = list(map(costs, runs.values()))
    header("step", *(f"{name}, s / GB" for name in runs))
    for step in each[0]:
        row(step, *("{seconds} / {gigabytes}".format(**run[step]) if step in run else "" for run in each))


if __name__ == "__main__":
    main()
