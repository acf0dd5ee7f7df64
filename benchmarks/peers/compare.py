"""Our kernels beside their peers, on the same input: `python -m benchmarks.peers.compare [MODULE...]`."""

import multiprocessing
import pickle
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.measuring import header, peak, row

MODULES = (
    "dtw",
    "triangles",
    "walks",
    "power_law",
    "cosine",
    "jaccard",
    "co_shares",
    "boosting",
    "leiden",
    "neighbours",
    "ials",
    "tag_profiles",
)
# Quick work is timed again, and its best time counts, for us and for a peer alike.
_REPEATS, _REPEAT_BELOW = 3, 5.0


def contend(module: str, case_number: int, peer_number: int | None, folder: Path) -> tuple[Any, ...]:
    """The answer, wall seconds, CPU seconds and peak gigabytes of one contender."""
    case = import_module(f"benchmarks.peers.{module}").CASES[case_number]
    work = case.ours if peer_number is None else case.peers[peer_number].run
    work(pickle.loads((folder / "small").read_bytes()))
    given, times = pickle.loads((folder / "full").read_bytes()), []
    for _ in range(_REPEATS):
        answer = None
        wall, cpu = time.perf_counter(), time.process_time()
        answer = work(given)
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
        if times[0][0] > _REPEAT_BELOW:
            break
    return answer, *min(times), peak(resource.getrusage(resource.RUSAGE_SELF))


def alone(*arguments: Any) -> tuple[Any, ...]:
    # From a server of its own, since a child's peak memory starts at its parent's.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(contend, *arguments).result()


def main(modules: list[str]) -> None:
    header("work", "peer", "ours, s", "peer, s", "wall", "CPU", "target", "ours, GB", "peer, GB", "agree")
    for module in modules:
        for number, case in enumerate(import_module(f"benchmarks.peers.{module}").CASES):
            with TemporaryDirectory() as name:
                folder = Path(name)
                (folder / "small").write_bytes(pickle.dumps(case.make(True)))
                (folder / "full").write_bytes(pickle.dumps(case.make(False)))
                ours, wall, cpu, our_peak = alone(module, number, None, folder)
                for peer_number, peer in enumerate(case.peers):
                    try:
                        theirs, their_wall, their_cpu, their_peak = alone(module, number, peer_number, folder)
                    except ModuleNotFoundError as error:
                        row(case.name, peer.name, f"not timed: {error.name} is not installed")
                        continue
                    row(
                        case.name,
                        peer.name + (f", extrapolated from {peer.share:.1%}" if peer.share < 1 else ""),
                        f"{wall:.3g}",
                        f"{their_wall / peer.share:.3g}",
                        f"{their_wall / peer.share / wall:.1f}x",
                        f"{their_cpu / peer.share / cpu:.1f}x",
                        f"{peer.target:g}x" if peer.target else "",
                        our_peak,
                        their_peak,
                        ("yes" if case.agree(ours, theirs) else "NO")
                        + (f": {case.quality(ours)}, against {case.quality(theirs)}" if case.quality else ""),
                    )


if __name__ == "__main__":
    main(sys.argv[1:] or list(MODULES))
