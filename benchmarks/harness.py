"""What benchmarks share. Each module has `TITLE`, `METHOD` and `measure()`, yielding figures."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

DATA = Path(os.environ.get("DRIFTKEEP_DATA", Path(__file__).parents[2] / "shared" / "data"))

WINDOWS = {"motionsense": 2.56, "dsads_arm": 5.0, "wisdm_watch": 5.0}
"""Window length in seconds for each inertial set. The hop is half of it."""


@dataclass(frozen=True)
class Figure:
    """One row of docs/figures.md, already formatted, with units."""

    what: str
    ours: str
    beside: str = ""
    ratio: str = ""


def held_out(subjects):
    """Every fourth subject in sorted order."""
    return sorted(set(subjects))[3::4]


def best_time(work, repeats=3, clock=time.perf_counter):
    """The shortest of several runs, in seconds."""
    times = []
    for _ in range(repeats):
        began = clock()
        work()
        times.append(clock() - began)
    return min(times)


def command_time(*arguments):
    """Seconds for one whole run of the command."""
    command = [sys.executable, "-m", "driftkeep", *arguments]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return best_time(lambda: subprocess.run(command, check=True, **quiet), 1)


def peak_mebibytes():
    """This process's peak resident size. `getrusage` would report its parent's."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
