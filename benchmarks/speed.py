"""From a file to a saved model, and from a model and a file to answers."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import driftkeep as dk
from benchmarks import days
from benchmarks.harness import Figure, best_time, command_time, peak_mebibytes

TITLE = "File to model, and to answers"
METHOD = (
    "A day is 4.32 million labelled rows at 50 Hz: MotionSense's recordings three times over, with "
    "fresh noise, as 1,100 recordings of 74 people. The 45 channels are shifted copies; the 200 "
    "classes are made by numbering recordings. Each run is a new process with its "
    "kernels compiled. A time is the median of three runs that take turns with River's. A minute "
    "is repeated 15 times in each, for River too. Ten days, MiniRocket and the command run once. "
    "*Python* is `learn` and `save`, or `predict`, once the package is imported; "
    "*command* is the whole of the command. `learn` answers every window before learning it, and "
    "`predict` watches the sensor and smooths. The peer is Polars, vectorised NumPy features and "
    "River's 10-tree forest, timed on its first 1,500 windows, when its trees are smallest. The "
    "second peer is aeon's MiniRocket with scikit-learn's ridge on all cores, timed on its first "
    "3,000 windows, under the interpreter named by `AEON_PYTHON`. The "
    "limit is the one product that the learner can't avoid, `HᵀH` in float32, at this machine's "
    "BLAS rate on all cores. Ten days are predicted by the model of all ten, which has more "
    "motions to search."
)
ROOT = Path(__file__).parents[1]
TURNS = 3
HOUR = days.DAY // 24
CASES = {
    "A minute, 6 channels, CSV": (3000, 6, 5, "csv"),
    "A day, 6 channels, CSV": (days.DAY, 6, 5, "csv"),
    "A day, 3 channels, Parquet": (days.DAY, 3, 5, "parquet"),
    "Six hours, 45 channels, Parquet": (6 * HOUR, 45, 5, "parquet"),
    "Twelve hours, 200 classes, Parquet": (12 * HOUR, 6, 200, "parquet"),
}
TEN_DAYS = {
    "740 people in 11,000 recordings, Parquet": (days.day, "parquet"),
    "one person in 11,000 recordings, Parquet": (days.one_person, "parquet"),
    "one recording, CSV": (days.one_recording, "csv"),
}


def medians(runs):
    return {name: float(np.median([run[name] for run in runs])) for name in runs[0]}


def in_python(path):
    command = [sys.executable, "-m", "benchmarks.speed", path]
    return json.loads(subprocess.run(command, capture_output=True, check=True, cwd=ROOT).stdout)


def minirocket(path):
    if not (python := os.environ.get("AEON_PYTHON")):
        return {}
    command = [python, "-P", Path(__file__).with_name("minirocket.py"), path]
    rates = subprocess.run(command, capture_output=True, check=True).stdout
    return {"MiniRocket": json.loads(rates)}


def in_turns(path):
    """Our times and River's rates. They alternate, since the machine's speed wanders."""
    from benchmarks.peer import windows_per_second

    ours, river = [], []
    for _ in range(TURNS):
        ours.append(in_python(path))
        river += [windows_per_second(path) for _ in range(ours[-1]["runs"])]
    return medians(ours), medians(river)


def beside_peer(what, path, ours, river):
    model, peers = path.with_suffix(".command.dk"), {"River": river} | minirocket(path)
    for job in ("learn", "predict"):
        rate, command = ours["windows"] / ours[job], command_time(job, path, "--model", model)
        yield Figure(
            f"{what}: `{job}`",
            f"Python {ours[job]:.3g} s, {rate:,.0f} windows/s; command {command:.1f} s",
            "; ".join(f"{name} {peer[job]:,.0f}" for name, peer in peers.items()),
            " and ".join(f"{rate / peer[job]:.1f}×" for peer in peers.values()) + " as fast",
        )
    model.unlink()
    if ours["runs"] > 1:  # There the save, which no peer makes, is much of the time.
        ratio = ours["windows"] / ours["unsaved"] / peers["River"]["learn"]
        took = f"Python {ours['unsaved']:.3f} s"
        yield Figure(f"{what}: `learn` without the save", took, "River", f"{ratio:.1f}× as fast")
        yield Figure(f"{what}: `learn`, the first of those runs", f"Python {ours['first']:.3f} s")


def one_day(folder):
    days.day().write_parquet(path := folder / "day.parquet")
    one, river = in_turns(path)
    yield from beside_peer("A day, 6 channels, Parquet", path, one, river)
    size = f"{one['peak']:.0f} MiB; {one['size'] / 1e6:.1f} MB"
    yield Figure("Its `learn`: peak memory and model", size)
    rows = np.ones((4096, 1344), np.float32)
    limit = best_time(lambda: rows.T @ rows) * one["windows"] / len(rows)
    ours, ratio = f"{one['learn']:.2f} s", f"{one['learn'] / limit:.1f}× the time"
    yield Figure("Its `learn`: distance from the limit", ours, f"{limit:.2f} s", ratio)


def ten_days(what, make_day, ending, folder):
    parts = [folder / f"part{number}.parquet" for number in range(10)]
    for number, part in enumerate(parts):
        make_day(number).write_parquet(part)
    facts = []
    for chosen, turns in ((parts[:1], TURNS), (parts, 1)):
        getattr(pl.scan_parquet(chosen), f"sink_{ending}")(path := folder / f"days.{ending}")
        facts.append(medians([in_python(path) for _ in range(turns)]))
        path.unlink()
    one, ten = facts
    for aspect, key, unit in (
        ("`learn`", "learn", "s"),
        ("its peak memory", "peak", "MiB"),
        ("`predict`", "predict", "s"),
    ):
        ours, beside = f"{ten[key]:.1f} {unit}", f"one day {one[key]:.1f} {unit}"
        yield Figure(f"Ten days as {what}: {aspect}", ours, beside, f"{ten[key] / one[key]:.2f}×")


def measure():
    with tempfile.TemporaryDirectory() as scratch:
        yield from one_day(folder := Path(scratch))
        for what, (rows, channels, classes, ending) in CASES.items():
            frame = days.reshaped(days.day(rows=rows), channels, classes)
            getattr(frame, f"write_{ending}")(path := folder / f"case.{ending}")
            yield from beside_peer(what, path, *in_turns(path))
        for what, (make_day, ending) in TEN_DAYS.items():
            yield from ten_days(what, make_day, ending, folder)


def once(source):
    began, model = time.perf_counter(), dk.Recognizer()
    windows = model.learn(source).predictions.height
    facts = {"unsaved": time.perf_counter() - began, "windows": windows}
    model.save(saved := source.with_suffix(".dk"))
    facts |= {"learn": time.perf_counter() - began, "peak": peak_mebibytes()}
    facts["predict"] = best_time(lambda: model.predict(source), 1)
    return {**facts, "size": saved.stat().st_size}


if __name__ == "__main__":
    from driftkeep.simulated import wearer

    warm, source = dk.Recognizer(), Path(sys.argv[1])
    for seed in (0, 1):  # The second loads the kernels that compare it with the first.
        warm.learn(wearer([("walking", 60), ("sitting", 10)], seed=seed))
    warm.predict(wearer([("walking", 10)]))
    del warm
    runs = [once(source)]
    runs += [once(source) for _ in range(14 if runs[0]["learn"] < 1 else 0)]
    print(json.dumps({**medians(runs), "runs": len(runs), "first": runs[0]["learn"]}))
