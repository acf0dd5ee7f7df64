"""A cluster: `python -m benchmarks.cluster workers FOLDER`; for more machines, `steps` and then `project`."""

import heapq
import json
import os
import shutil
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import click
import duckdb

from benchmarks.measuring import header, measure, row
from benchmarks.scale import GENERATE
from delicious_assets.build import graph, staging
from delicious_assets.build.builder import build
from delicious_assets.store.cache import Cache
from delicious_assets.store.workers import requests_sent_to
from delicious_assets.study.folder import StudyFolder
from delicious_assets_tests import servers
from delicious_assets_tests.processes import DELICIOUS, free_port

# Sending a step, loading the definitions, and noticing its end: as measured with one worker.
DISPATCH_SECONDS = 5


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--millions", default=20)
@click.option("--only", multiple=True)
def workers(folder: Path, millions: int, only: tuple[str, ...]) -> None:
    """Build a synthetic crawl on two workers and on one, each held to a core of its own."""
    data, study, walls = folder / f"crawl-{millions}", folder / "cluster-study", {}
    if not data.exists():
        measure([sys.executable, "-c", GENERATE, data, millions * 10**6])
    files = [data / name for name in ("posts.tsv", "latest-month.tsv", "follows.csv")]
    header("workers", "wall, s", "reading, s", "the steps' own, s")
    for count in (2, 1):
        shutil.rmtree(study, ignore_errors=True)
        study.mkdir()
        (study / "study.toml").write_text('[resources]\nexecutor = "cluster"\nmemory = "8GB"\n')
        with TemporaryDirectory() as scratch, ExitStack() as running:
            logs, port = Path(scratch), free_port()
            os.environ.update(servers.addresses(running.enter_context(servers.postgres(logs)), port))
            running.enter_context(servers.redis(logs, port))
            for core in range(count):
                running.enter_context(
                    servers.worker(study, logs / str(core), dict(os.environ), "taskset", "-c", core)
                )
            # The command reads files too, so it gets no core beside the workers'.
            cores = ["taskset", "-c", f"0-{count - 1}"]
            cost = measure(
                [*cores, DELICIOUS, "run", *files, "--study", study, "--json", *(f"--only={n}" for n in only)]
            )
        seconds = {step: said["seconds"] for step, said in json.loads(cost.output)["costs"].items()}
        walls[count] = cost.wall
        row(count, cost.wall, seconds.pop("reading"), sum(seconds.values()))
    print(f"\nTwo workers are {walls[1] / walls[2]:.2f} times as fast as one.")


@main.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("names", nargs=-1)
def steps(folder: Path, names: tuple[str, ...]) -> None:
    """Build a study's stale steps here, and print each one's CPU seconds: before, in and after its pieces."""
    study = StudyFolder(folder)
    for step in [graph.step_named(name) for name in names] or graph.steps():
        print(json.dumps({"step": step.name} | _timed(step, study)), flush=True)


def _timed(step, study):
    marks, pieces = [time.process_time()], []

    def one_by_one(cache, kind, writers):
        marks.append(time.process_time())
        for name, write in writers.items():
            begun = time.process_time()
            cache.get(kind, name, write)
            pieces.append(round(time.process_time() - begun, 1))
        return [cache.path(kind, name) for name in writers]

    with (
        patch.object(Cache, "get_shared", one_by_one),
        requests_sent_to(lambda _: None),
        duckdb.connect() as connection,
        study.session(connection),
    ):
        build(step, study)
    study.store.hashes.save()
    # A step may share pieces several times, and only the work before the first time counts as before.
    total, before = time.process_time() - marks[0], marks[:2][-1] - marks[0]
    return {"before": round(before, 1), "pieces": pieces, "after": round(total - before - sum(pieces), 1)}


@main.command()
@click.argument("times", type=click.File())
def project(times) -> None:
    """From the output of `steps`, play out a run on more one-core machines. Disk and network are free."""
    costs = {cost["step"]: cost for cost in map(json.loads, times)}
    header("machines", "projected, s", "against one")
    for machines in (1, 2, 4, 16):
        seconds = _played_out(costs, machines)
        row(machines, round(seconds), _played_out(costs, 1) / seconds)


def _played_out(costs, machines):
    """Workers take from one queue, as they do: live steps, large ones, small ones, and calls for help."""
    waiting, ended = [step for step in graph.steps() if step.name in costs], set()
    left = {name: list(cost["pieces"]) for name, cost in costs.items()}
    busy_with, queue, events, idle, now = defaultdict(int), [], [], machines, 0.0

    def later(seconds, what, name):
        heapq.heappush(events, (now + seconds, what, name))

    while waiting or queue or events:
        for step in list(waiting):
            if all(
                graph.step_of(t).name in ended or graph.step_of(t).name not in costs for t in step.parents
            ):
                waiting.remove(step)
                heapq.heappush(queue, (-1 if step.is_live else 0 if step.reads_posts else 1, now, step.name))
        while idle and queue:
            kind, _, name = heapq.heappop(queue)
            if kind < 2 or left[name]:
                idle -= 1
                if kind < 2 and graph.step_named(name).is_split:
                    for _ in range(staging.EARLY_WORKERS):
                        heapq.heappush(queue, (2, now, name))
                later(DISPATCH_SECONDS + costs[name]["before"], "helper" if kind == 2 else "owner", name)
        if not events:
            continue
        now, what, name = heapq.heappop(events)
        if what == "owner" and not graph.step_named(name).is_split:
            for _ in left[name][1:]:
                heapq.heappush(queue, (2, now, name))
        busy_with[name] -= what.endswith("piece")
        role = what.split()[0]
        if what == "end":
            idle += 1
            ended.add(name)
        elif left[name]:
            busy_with[name] += 1
            later(left[name].pop(0), f"{role} piece", name)
        elif role == "helper":
            idle += 1
        elif busy_with[name]:
            later(1, "owner waits", name)
        else:
            later(costs[name]["after"], "end", name)
    return now


if __name__ == "__main__":
    main()
