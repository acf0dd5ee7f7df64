"""The CPU time of a week of hourly files under the sensor: `python -m benchmarks.automation SOURCE`.

The source's latest posts are held back, and put in the inbox an hour at a time on a simulated clock. The real
sensor decides what to run, and each run gets a process of its own, as it does under the daemon.
"""

import json
import shutil
import sys
import time
from collections import Counter
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import click
import dagster as dg
import polars as pl

from benchmarks.measuring import header, measure, row
from delicious_assets import load, open_study
from delicious_assets.definitions import build_definitions
from delicious_assets.orchestration import rebuilding
from delicious_assets.orchestration.instance import open_instance
from delicious_assets.orchestration.names import SENSOR
from delicious_assets.orchestration.other_runs import SLOW, TIER
from delicious_assets.settings.assigning import assign_values
from delicious_assets_tests.processes import DELICIOUS

RUN = """
import json, sys
import dagster as dg
from delicious_assets import open_study
from delicious_assets.definitions import build_definitions
from delicious_assets.orchestration.instance import open_instance
from delicious_assets.orchestration.names import JOB
folder, tables, tags = sys.argv[1], *map(json.loads, sys.argv[2:])
build_definitions(folder).resolve_job_def(JOB).execute_in_process(
    instance=open_instance(open_study(folder)),
    asset_selection=[dg.AssetKey(table) for table in tables],
    tags=tags,
    run_config={"loggers": {"console": {"config": {"log_level": "ERROR"}}}},
)
"""
_TICKS_AN_HOUR, _HOURS_A_WEEK = 240, 168


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option("--hours", default=_HOURS_A_WEEK, help="Hourly files.")
@click.option("--growth", default=0.05, help="The share of the posts that arrives in a week.")
@click.option("--rebuild-hours", default=24.0, help="The setting `schedule.rebuild_hours`.")
@click.option(
    "--every",
    default=24,
    help="Rebuilding after every change costs the same each hour, so run it only every so many hours, and "
    "multiply. With 1, every hour is run.",
)
def main(source: Path, hours: int, growth: float, rebuild_hours: float, every: int) -> None:
    """Compare rebuilding after every change with the default policy."""
    community = load(source)
    titles = community.titles.select("bookmark", "title")
    posts = (
        community.posts.drop("month")
        .join(titles, "bookmark", "left")
        .sort("posted_at", "user_id", "bookmark")
    )
    size = max(1, round(len(posts) * growth / _HOURS_A_WEEK))
    files = list(posts.tail(size * hours).iter_slices(size))
    with TemporaryDirectory() as scratch:
        (inbox := Path(scratch, "first", "inbox")).mkdir(parents=True)
        posts.head(-size * hours).write_parquet(inbox / "posts.parquet")
        if len(community.follows):
            community.follows.write_parquet(inbox / "follows.parquet")
        measure([DELICIOUS, "run", "--study", inbox.parent, "--set=schedule.quiet_seconds=0", "--json"])
        header(
            f"{hours} hourly files of {size} posts",
            *("hours run", "live runs", "slow runs", "CPU of live runs, s", "of slow runs, s"),
            *("of their ticks, s", "sum, s", "of idle ticks, s (estimated)"),
        )
        for name, settings, stride in (
            ("after every change", {"schedule.rebuild_share": 0}, min(every, hours)),
            ("by share or time", {"schedule.rebuild_hours": rebuild_hours}, 1),
        ):
            study = open_study(shutil.copytree(inbox.parent, Path(scratch, name)))
            assign_values(study.document, settings)
            study.save()
            sampled = range(stride, hours + 1, stride)
            totals = simulate(study.folder, files, sampled)
            scaled = {key: total * hours / len(sampled) for key, total in totals.items()}
            seconds = [scaled.get(key, 0.0) for key in ("live", SLOW, "ticks")]
            runs = (round(scaled.get(f"{tier} runs", 0)) for tier in ("live", SLOW))
            row(name, len(sampled), *runs, *seconds, sum(seconds), scaled["idle tick"] * _TICKS_AN_HOUR)


def simulate(folder: Path, files: list[pl.DataFrame], hours: range) -> Counter[str]:
    """At each of the hours, deliver the files that are due and tick until the sensor launches nothing."""
    study, totals, cursor, rebuilt_at = open_study(folder), Counter(), None, 0
    definitions = build_definitions(folder)
    with open_instance(study) as instance:
        for hour in hours:
            for number in range(hour - hours.step, hour):
                files[number].write_parquet(study.inbox / f"hour-{number:03}.parquet")
            while True:
                # A manifest has the real time, so the clock is set relative to the last rebuild.
                now = study.store.manifest("report").built_at + timedelta(hours=hour - rebuilt_at)
                context = dg.build_sensor_context(cursor=cursor, definitions=definitions, instance=instance)
                started = time.process_time()
                with patch.object(rebuilding, "current_time", return_value=now):
                    tick = definitions.resolve_sensor_def(SENSOR).evaluate_tick(context)
                totals["ticks" if tick.run_requests else "idle tick"] += time.process_time() - started
                cursor = tick.cursor
                if not tick.run_requests:
                    break
                for request in tick.run_requests:
                    tier, tables = request.tags[TIER], [key.path[-1] for key in request.asset_selection]
                    arguments = folder, json.dumps(tables), json.dumps(request.tags)
                    totals[tier] += measure([sys.executable, "-c", RUN, *arguments]).cpu
                    totals[f"{tier} runs"] += 1
                    rebuilt_at = hour if tier == SLOW else rebuilt_at
    return totals


if __name__ == "__main__":
    main()
