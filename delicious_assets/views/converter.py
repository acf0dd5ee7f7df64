"""Runs vl-convert's JavaScript engine, V8, which turns a Vega-Lite chart into SVG.

V8 reserves about 64 GB of address space, and aborts its process if it cannot. So under `ulimit -v` it runs
in a child process.
"""

import json
import subprocess
import sys
from collections.abc import Mapping
from functools import cache
from typing import Any

from delicious_assets.compute.engine import address_space_limit
from delicious_assets.errors import InputError

_CHILD_SCRIPT = """
import json, resource, sys, vl_convert
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
try:
    sys.stdout.buffer.write(vl_convert.vegalite_to_svg(json.load(sys.stdin), allowed_base_urls=[]).encode())
except (ValueError, RuntimeError) as error:
    sys.exit(str(error))
"""


def can_convert() -> bool:
    """Tell whether V8 can start within this process's limit on address space."""
    limit = address_space_limit()
    return limit is None or _starts_within(limit)


def to_svg(chart: Mapping[str, Any]) -> str:
    """Convert a Vega-Lite chart to SVG without using the network. Raise ValueError if it cannot be drawn."""
    limit = address_space_limit()
    if limit is None:
        import vl_convert

        return vl_convert.vegalite_to_svg(dict(chart), allowed_base_urls=[])
    if not can_convert():
        raise InputError(
            f"Figures cannot be drawn under this limit on address space (ulimit -v, {limit / 1e9:.1f} GB), "
            "because the converter reserves about 70 GB of it, though it uses little. Export them where "
            "`ulimit -v` is unlimited, or open report.html, which draws them in the browser."
        )
    child = _run_child(chart)
    if child.returncode:
        raise ValueError(child.stderr.decode(errors="replace").strip())
    return child.stdout.decode()


@cache
def _starts_within(limit: int) -> bool:
    """Tell whether V8 starts in a child process under the present limit. `limit` is the cache's key."""
    return _run_child({"mark": "point"}).returncode == 0


def _run_child(chart: Mapping[str, Any]) -> subprocess.CompletedProcess[bytes]:
    """Convert a chart to SVG in a child process, and return its exit code and output."""
    command = [sys.executable, "-P", "-c", _CHILD_SCRIPT]
    return subprocess.run(command, input=json.dumps(chart).encode(), capture_output=True, check=False)
