"""`kill -9` at random moments of an update: `python -m benchmarks.crashes FOLDER [KILLS]`.

After each kill every table must be wholly old or wholly new, and the next run must give a fresh build's.
"""

import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import polars as pl

from benchmarks.measuring import measure
from delicious_assets.synthetic import community
from delicious_assets_tests.studies import contents, new_study

DELICIOUS = Path(sys.executable).with_name("delicious")
# Every step stores its tables in the same way, so the slow analyses would add only waiting.
ONLY = ("--only", "user_popularity")


def main(folder: Path, kills: int) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    old, fresh, trial = folder / "old", folder / "fresh", folder / "trial"
    made = community(users=150, months=36)
    # Earlier saves with another tag: posts move between months all over the calendar.
    resaved = made.posts.sample(40, seed=0).select(
        "bookmark", user="user_id", tag=pl.lit("again"), time=pl.col("posted_at").dt.offset_by("-40d")
    )
    for study in (old, fresh):
        made.write(new_study(study).inbox)
    measure([DELICIOUS, "run", "--study", old, *ONLY])
    for study in (old, fresh):
        resaved.write_csv(study / "inbox" / "resaved.csv")
    measure([DELICIOUS, "run", "--study", fresh, *ONLY])
    before, after = contents(old), contents(fresh)

    command = [DELICIOUS, "run", "--study", trial, *ONLY]
    moments, killed, longest = random.Random(0), 0, None
    while killed < kills:
        shutil.rmtree(trial, ignore_errors=True)
        shutil.copytree(old, trial)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            # The clock starts at the first line of progress, since nothing is written during the imports.
            process.stderr.readline()
            started = time.monotonic()
            try:
                process.wait(longest and moments.uniform(0, longest))
                longest = time.monotonic() - started
                continue
            except subprocess.TimeoutExpired:
                process.kill()
        killed, left = killed + 1, contents(trial)
        assert all(left[name] in (before[name], after[name]) for name in after), "a torn table"
        new = sum(left[name] != before[name] for name in after)
        subprocess.run(command, capture_output=True, check=True)
        assert contents(trial) == after, "not a fresh build's tables"
        print(
            f"Kill {killed}, with {new} tables new: all whole, and the next run finished right.", flush=True
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 30)
