"""A week through `summarise` and `score`: time and memory beside those of `predict`."""

import json
import os
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow.parquet as pq

import driftkeep as dk
from benchmarks.harness import Figure
from driftkeep.simulated import wearer

TITLE = "Summarising and scoring"
METHOD = (
    "A simulated week of three axes at 100 Hz in one Parquet file, over the night on which "
    "Berlin's clocks go back, through the commands. Times are CPU time."
)
RATE, HOURS = 100, 7 * 24
HOUR = [(name, 150) for name in ("sitting", "walking", "standing", "running")] * 6


def write_week(path):
    """One simulated hour, again and again on a clock that goes on."""
    start = datetime(2026, 10, 21, tzinfo=ZoneInfo("Europe/Berlin"))
    hour = wearer(HOUR, seed=1, rate=RATE, start=start).drop("gyro_x", "gyro_y", "gyro_z")
    schema = hour.to_arrow().schema
    with pq.ParquetWriter(path, schema, compression="none", use_dictionary=["label"]) as file:
        for number in range(HOURS):
            file.write_table(hour.with_columns(hour["time"] + timedelta(hours=number)).to_arrow())
    return hour


def run(folder, *arguments):
    """The command's output, its CPU-seconds and its peak MiB."""
    # A new process reports its parent's peak if that is higher, so a small one stands between.
    timer = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
        "print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, file=sys.stderr)"
    )
    command = [sys.executable, "-c", timer, sys.executable, "-m", "driftkeep", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout, *map(float, done.stderr.split()[-2:])


def measure():
    with tempfile.TemporaryDirectory() as folder:
        hour = write_week(Path(folder, "week.parquet"))
        model = dk.Recognizer()
        model.learn(wearer(HOUR[:4], rate=RATE).select(hour.columns))
        model.save(Path(folder, "me.dk"))
        model.predict(hour)
        week = ("week.parquet", "--model", "me.dk")
        _, plain, peak = run(folder, "predict", *week, "--bouts", "--out", os.devnull)
        for command in ("score", "summarise"):
            output, seconds, own = run(folder, command, *week, "--json", "--report", "page.html")
            yield Figure(
                f"`{command}`, with its page",
                f"{seconds:.0f} s, {own:,.0f} MiB",
                f"`predict --bouts`: {plain:.0f} s, {peak:,.0f} MiB",
                f"{seconds / plain:.2f} of the time",
            )
        minutes = sum(row["minutes"] for row in json.loads(output)["rows"])
        yield Figure("Minutes in the summary", f"{minutes:,.3f}", f"{60 * HOURS:,} were recorded")
