"""From a file to a saved model, and from a model and a file to answers."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import driftkeep as dk
from benchmarks import days
from benchmarks.harness import Figure, best_time, peak_mebibytes

TITLE = "File to model"
METHOD = (
    "A day is 4.32 million labelled rows at 50 Hz: MotionSense's recordings three times over, with "
    "fresh noise, as 1,100 recordings of 74 people. The 45 channels are shifted copies; the 200 "
    "classes are made by numbering recordings. Each case runs in a new process with its kernels "
    "compiled. *Python* is `learn` and `save` once the package is imported; *command* is the whole "
    "of `driftkeep learn`. Both answer every window before learning it. The peer is Polars, "
    "vectorised NumPy features and River's 10-tree forest, test-then-train, timed on its first "
    "1,500 windows, when its trees are smallest. The limit is the one product that the learner "
    "can't avoid, `HᵀH` in float32, at this machine's BLAS rate on all cores."
)
ROOT = Path(__file__).parents[1]
HOUR = days.DAY // 24
CASES = {
    "A minute, 6 channels, CSV": (3000, 6, 5, "csv"),
    "A day, 6 channels, CSV": (days.DAY, 6, 5, "csv"),
    "A day, 3 channels, Parquet": (days.DAY, 3, 5, "parquet"),
    "Three hours, 45 channels, Parquet": (3 * HOUR, 45, 5, "parquet"),
    "Twelve hours, 200 classes, Parquet": (12 * HOUR, 6, 200, "parquet"),
}


def in_python(path):
    command = [sys.executable, "-m", "benchmarks.speed", path]
    return json.loads(subprocess.run(command, capture_output=True, check=True, cwd=ROOT).stdout)


def by_command(path):
    model = path.with_suffix(".command.dk")
    command = [sys.executable, "-m", "driftkeep", "learn", path, "--model", model]
    seconds = best_time(lambda: subprocess.run(command, capture_output=True, check=True), 1)
    model.unlink()
    return seconds


def beside_peer(what, path):
    from benchmarks.peer import windows_per_second

    ours, command, peer = in_python(path), by_command(path), windows_per_second(path)
    rate = ours["windows"] / ours["learn"]
    figure = Figure(
        what,
        f"Python {ours['learn']:.2f} s, {rate:,.0f} windows/s; command {command:.1f} s; "
        f"`predict` {ours['predict']:.2f} s",
        f"{peer:,.0f} windows/s",
        f"{rate / peer:.1f}× as fast",
    )
    return figure, ours


def one_and_ten_days(folder):
    path = folder / "day.parquet"
    days.day().write_parquet(path)
    figure, one = beside_peer("A day, 6 channels, Parquet", path)
    yield figure
    yield Figure("Its peak memory and model", f"{one['peak']:.0f} MiB; {one['size'] / 1e6:.1f} MB")
    rows = np.ones((4096, 1216), np.float32)
    limit = best_time(lambda: rows.T @ rows) * one["windows"] / len(rows)
    ratio = f"{one['learn'] / limit:.1f}× the time"
    yield Figure("Its distance from the limit", f"{one['learn']:.2f} s", f"{limit:.2f} s", ratio)

    yield from ten_days("740 people in 11,000 recordings", days.day, folder)
    yield from ten_days("one recording", days.one_recording, folder)


def ten_days(what, make_day, folder):
    parts = [folder / f"part{number}.parquet" for number in range(10)]
    for number, part in enumerate(parts):
        make_day(number).write_parquet(part)
    pl.scan_parquet(parts).sink_parquet(folder / "ten.parquet")
    one, ten = in_python(parts[0]), in_python(folder / "ten.parquet")
    for aspect, key, unit in (("time", "learn", "s"), ("peak memory", "peak", "MiB")):
        ours, beside = f"{ten[key]:.0f} {unit}", f"one day {one[key]:.1f} {unit}"
        yield Figure(f"Ten days as {what}, {aspect}", ours, beside, f"{ten[key] / one[key]:.2f}×")


def measure():
    with tempfile.TemporaryDirectory() as scratch:
        yield from one_and_ten_days(Path(scratch))
        for what, (rows, channels, classes, ending) in CASES.items():
            frame = days.reshaped(days.day(rows=rows), channels, classes)
            getattr(frame, f"write_{ending}")(path := Path(scratch, f"case.{ending}"))
            yield beside_peer(what, path)[0]


if __name__ == "__main__":
    from driftkeep.simulated import wearer

    warm, source = dk.Recognizer(), Path(sys.argv[1])
    warm.learn(wearer([("walking", 60), ("sitting", 10)]))
    warm.predict(wearer([("walking", 10)]))
    del warm
    began, model = time.perf_counter(), dk.Recognizer()
    windows = model.learn(source).predictions.height
    model.save(saved := source.with_suffix(".dk"))
    facts = {"learn": time.perf_counter() - began, "peak": peak_mebibytes(), "windows": windows}
    if windows < 100_000:
        facts["predict"] = best_time(lambda: model.predict(source), 1)
    print(json.dumps({**facts, "size": saved.stat().st_size}))
