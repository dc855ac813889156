"""Start-up as users feel it: help, the first run's compilation, and a minute's prediction."""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import driftkeep
from benchmarks.harness import Figure, best_time
from driftkeep.simulated import wearer

TITLE = "Start-up"
METHOD = (
    "Wall-clock time of whole commands, from a fresh copy of the package with its bytecode, as "
    "pip leaves it. The data is a simulated minute of six axes. The first runs find no compiled "
    "kernel; the other figures are the best of seven."
)
FIRST_RUNS = (
    "learn minute.csv --target label --model table.dk",
    "evaluate minute.csv",
    "watch --model me.dk",
    "theory solve",
    "theory simulate",
)


def install_copy(folder):
    """The environment in which `python -m driftkeep` runs a copy that was never run before."""
    package = folder / "installed" / "driftkeep"
    source = Path(driftkeep.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    compileall.compile_dir(package, quiet=1)
    return {**os.environ, "PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": ""}


def timer(folder):
    folder.mkdir()
    wearer([("walking", 30), ("sitting", 30)]).write_csv(folder / "minute.csv")
    run = partial(subprocess.run, cwd=folder, env=install_copy(folder), capture_output=True)

    def seconds(*arguments, repeats=7):
        piped = (folder / "minute.csv").read_bytes() if "watch" in arguments else b""
        command = [sys.executable, *arguments]
        return best_time(lambda: run(command, input=piped, check=True), repeats)

    return seconds


def measure():
    with tempfile.TemporaryDirectory() as scratch:
        seconds = timer(Path(scratch, "demo"))
        first, later = (seconds("-m", "driftkeep", "demo", repeats=n) for n in (1, 2))
        yield Figure("First `demo` after installing", f"{first:.1f} s", f"later: {later:.1f} s")

        for number, line in enumerate(FIRST_RUNS):
            first = timer(Path(scratch, str(number)))("-m", "driftkeep", *line.split(), repeats=1)
            yield Figure(f"First `{line}` after installing", f"{first:.1f} s")

        seconds = timer(Path(scratch, "commands"))
        command = partial(seconds, "-m", "driftkeep")
        first = command("learn", "minute.csv", "--model", "me.dk", repeats=1)
        yield Figure("First `learn` after installing", f"{first:.1f} s")

        ours, peer = command("--help"), seconds("-c", "import typer")
        beside = f"importing Typer: {peer:.2f} s"
        yield Figure("`driftkeep --help`", f"{ours:.2f} s", beside, f"{ours / peer:.1f}× the time")

        ours = command("predict", "minute.csv", "--model", "me.dk")
        peer = seconds("-c", "import numba, polars, scipy.linalg")
        beside = f"importing Numba, Polars and SciPy's linear algebra: {peer:.2f} s"
        yield Figure(
            "`predict` on a minute", f"{ours:.2f} s", beside, f"{ours / peer:.1f}× the time"
        )


if __name__ == "__main__":
    for figure in measure():
        print(figure)
