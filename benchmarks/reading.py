"""CPU seconds to read synthetic files: `python -m benchmarks.reading [--against ANOTHER_CHECKOUT]`.

With `--drops 2000`, it instead builds `posts` from that many small files of each kind.
"""

import argparse
import sys
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import polars as pl

from benchmarks.measuring import header, measure, row
from benchmarks.messages import synthetic_messages
from delicious_assets.synthetic.crawl import write_crawl

# Imports are left out. Parsing is done once a file; loading also merges posts and titles.
_READ = """
import pathlib, sys, tempfile, time
sys.path.insert(0, sys.argv[1])
from delicious_assets.sources import ReadOptions, discover, load, parse
with tempfile.TemporaryDirectory() as folder:
    started = time.process_time()
    for source in discover(pathlib.Path(sys.argv[2])):
        parse(source, ReadOptions(), pathlib.Path(folder))
    parsed = time.process_time()
    load(sys.argv[2])
    print(parsed - started, time.process_time() - parsed)
"""
# Nearly all addresses are distinct. Half have www., a third a slash, a tenth a query and a tenth a tracker.
_ADDRESS = """concat(if(i % 4 = 0, 'http', 'https'), '://', if(i % 2 = 0, 'www.', ''),
    'site', hash(i) % 50000, '.example.org/', md5(i::VARCHAR), if(i % 3 = 0, '/', ''),
    CASE i % 20 WHEN 1 THEN '?id=' || i WHEN 2 THEN '?p=2&q=a' WHEN 3 THEN '?utm_source=feed&utm_medium=rss'
        WHEN 4 THEN '?id=1&fbclid=' || i END)"""
_RUN = "import sys; sys.path.insert(0, sys.argv.pop(1)); from delicious_assets.cli import main; main()"
_ROWS_PER_DROP = 20
_TIMES = {"addresses": "%Y-%m-%d %H:%M:%S", "spelt-out times": "%a, %d %b %Y %H:%M:%S +0000"}


def files(folder: Path, rows: int) -> dict[str, Path]:
    found = {"synthetic crawl": write_crawl(folder, assignments=rows).posts}
    for name, spelling in _TIMES.items():
        found[name] = folder / f"{name}.csv"
        duckdb.execute(f"""COPY (
            SELECT 'user' || hash(i, 1) % 20000 AS user, {_ADDRESS if name == "addresses" else "i"} AS url,
                'Page ' || i AS title, 'tag' || hash(i, 2) % 5000 || ',tag' || hash(i, 3) % 50 AS tags,
                strftime(make_timestamp((1200000000 + i * 37) * 1000000), '{spelling}') AS time
            FROM range({rows // 5}) AS t(i)) TO '{found[name]}'""")
    found["30 small files"] = folder / "small"
    found["30 small files"].mkdir()
    with found["addresses"].open() as lines:
        top = next(lines)
        for number in range(30):
            (folder / "small" / f"{number}.csv").write_text("".join([top, *islice(lines, 20)]))
    return found


def write_drops(folder: Path, count: int) -> dict[str, Path]:
    """Write a year of small files, in a folder for each kind."""
    rows = count * _ROWS_PER_DROP
    posts = duckdb.sql(f"""
        SELECT 'user' || hash(i, 1) % 500 AS user, {_ADDRESS} AS bookmark, 'Page ' || i AS title,
            ['tag' || hash(i, 2) % 500, 'tag' || hash(i, 3) % 50] AS tags,
            make_timestamp((1200000000 + i * 31536000 // {rows}) * 1000000)::VARCHAR AS time
        FROM range({rows}) AS t(i)""").pl()
    batches = posts.with_columns(private=False, private_tags=pl.lit([], pl.List(pl.String)))
    kinds = {
        "bookmarks.csv": (posts.with_columns(pl.col("tags").list.join(",")), pl.DataFrame.write_csv),
        "bookmarks.jsonl": (posts, pl.DataFrame.write_ndjson),
        "crawl.parquet": (batches, pl.DataFrame.write_parquet),
        "messages.jsonl": (synthetic_messages(rows), pl.DataFrame.write_ndjson),
    }
    for name, (frame, write) in kinds.items():
        (folder / name).mkdir()
        for number, drop in enumerate(frame.iter_slices(_ROWS_PER_DROP)):
            write(drop, folder / name / f"{number:05}-{name}")
    return {name: folder / name for name in kinds}


def time_drops(count: int, copies: list[Path]) -> None:
    header(f"{count:,} files", "code", "up to posts, CPU s", "files in the study", "one more, CPU s")
    with TemporaryDirectory() as folder:
        for name, drops in write_drops(Path(folder), count + 1).items():
            last = max(drops.iterdir()).rename(Path(folder, f"last-{name}"))
            for label, copy in zip(("this", "other"), copies, strict=False):
                study = Path(folder, f"{label}-{name}")
                run = [sys.executable, "-c", _RUN, copy, "run", "--study", study, "--only", "posts"]
                first = measure([*run, drops])
                kept = sum(path.is_file() for path in study.rglob("*"))
                row(name, label, first.cpu, kept, measure([*run, last]).cpu)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="a folder that holds another delicious_assets")
    parser.add_argument("--rows", type=int, default=5_000_000, help="of the crawl; the others have a fifth")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--drops", type=int, help="the number of small files of each kind")
    given = parser.parse_args()
    copies = [Path(__file__).parents[1], *filter(None, [given.against])]
    if given.drops:
        time_drops(given.drops, copies)
        return
    header("file", "code", "parse, CPU s", "load, CPU s")
    with TemporaryDirectory() as folder:
        for name, path in files(Path(folder), given.rows).items():
            for label, copy in zip(("this", "other"), copies, strict=False):
                runs = [measure([sys.executable, "-c", _READ, copy, path]) for _ in range(given.repeats)]
                row(
                    name,
                    label,
                    *map(min, zip(*(map(float, run.output.split()) for run in runs), strict=True)),
                )


if __name__ == "__main__":
    main()
