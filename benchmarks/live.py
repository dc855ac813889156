"""How soon a live window is answered, and whether a week of samples stays in flat memory."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import psutil

import driftkeep as dk
from benchmarks.harness import Figure
from driftkeep.live import warm_up
from driftkeep.simulated import wearer

TITLE = "Live streams"
METHOD = (
    "Simulated wearers give labelled rows of six axes at 50 Hz to a new model. A window's delay "
    "runs from handing over its last sample to having its answer, and includes parsing and "
    "learning. Through `watch` it includes both pipes. Memory is the resident size of a new "
    "process that is pushed a week, half of it labelled, with a checkpoint each day."
)

LIMIT_MS = 2.0
HOP = 64
LAP = [(name, 90) for name in ("walking", "sitting", "running", "standing", "cycling")]


def delays(method, chunks):
    take, seconds = getattr(dk.Live(dk.Recognizer()), method), []
    for chunk in chunks:
        began = time.perf_counter()
        if take(chunk).windows:
            seconds.append(time.perf_counter() - began)
    return seconds


def piped_delays(lines):
    """Sends all but a window's last sample, lets `watch` catch up, and times that sample."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "driftkeep", "watch", "--model", Path(folder, "m.dk")]
        with subprocess.Popen(command, text=True, bufsize=1, **pipes) as watch:
            while "Watching" not in watch.stderr.readline():
                assert watch.poll() is None
            seconds, sent = [], 0
            for last in range(2 * HOP, len(lines), HOP):
                watch.stdin.write("".join(lines[sent:last]))
                time.sleep(0.004 if sent else 0.2)
                began, sent = time.perf_counter(), last + 1
                watch.stdin.write(lines[last])
                while '"type": "window"' not in watch.stdout.readline():
                    assert watch.poll() is None
                seconds.append(time.perf_counter() - began)
            watch.communicate()
    return seconds


def delay_figure(how, seconds):
    median, late, worst = 1000 * np.percentile(seconds, [50, 99, 100])
    return Figure(
        f"Delay of an answer, {how}: 99th percentile",
        f"{late:.2f} ms (median {median:.2f}, worst {worst:.0f})",
        f"target {LIMIT_MS:g} ms",
        f"{late / LIMIT_MS:.2f}",
    )


def week():
    """Prints the resident MiB after each day."""
    lap = wearer(LAP * 8).with_columns(label=pl.when(pl.col("time") % 90 < 45).then("label"))
    with dk.Live(dk.Recognizer()) as live, tempfile.TemporaryDirectory() as folder:
        for hour in range(7 * 24):
            for part in lap.with_columns(pl.col("time") + 3600 * hour).iter_slices(15_000):
                live.push(part)
            if hour % 24 == 23:
                live.checkpoint(Path(folder, "m.dk"))
                print(psutil.Process().memory_info().rss / 2**20)


def measure():
    warm_up(dk.Recognizer())
    frame = wearer(LAP * 5)
    lines = frame.write_csv().splitlines(keepends=True)
    hops = ["".join(lines[n : n + HOP]) for n in range(1, len(lines), HOP)]
    ward = pl.concat(wearer(LAP, person=n).with_columns(subject=n) for n in range(5))
    mixed = ward.sort("time", maintain_order=True).write_csv().splitlines(keepends=True)
    yield delay_figure("CSV sample by sample", delays("feed", lines))
    yield delay_figure("CSV hop by hop", delays("feed", [lines[0], *hops]))
    yield delay_figure("frames hop by hop", delays("push", list(frame.iter_slices(HOP))))
    yield delay_figure("five subjects interleaved", delays("feed", mixed))
    yield delay_figure("through `driftkeep watch`", piped_delays(lines))

    command = [sys.executable, "-c", "from benchmarks.live import week; week()"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[1])
    first, *_, last = map(float, printed.split())
    yield Figure(
        "Memory after a week",
        f"{last:.0f} MiB",
        f"{first:.0f} MiB after a day",
        f"{last / first:.2f}",
    )


if __name__ == "__main__":
    for figure in measure():
        print(figure)
