"""Simulated models to export, and the tools that build and run their C."""

import io
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from people import day

import driftkeep as dk
from benchmarks.export_board import STRICT
from driftkeep.export import Frozen, c_folder
from driftkeep.simulated import wearer

IN_CI = os.environ.get("CI", "").lower() in ("true", "1")
SIX = ("walking", "sitting", "running", "standing", "lying", "stairs")
FORMAT_1 = Path(__file__).parent / "store" / "format1" / "ridge.dk"
NOT_CHANNELS = ("time", "label", "subject", "recording")


def need(*programs):
    if absent := [program for program in programs if not shutil.which(program)]:
        (pytest.fail if IN_CI else pytest.skip)(f"needs {' and '.join(absent)} on the PATH")


@cache
def cohort():
    """Six axes at 50 Hz and six classes, from three people."""
    model = dk.Recognizer()
    model.learn(pl.concat(day(n, SIX, person=n, subject=f"Wearer {n}") for n in range(3)))
    return model


def brisk(seed):
    """Short bouts at 20 Hz, from an accelerometer and two other channels."""
    bouts = [("walking", 2.2), ("sitting", 3.1), ("running", 1.7)] * 6
    frame = wearer(bouts, seed=seed, rate=20).drop("gyro_z")
    return frame.rename({"gyro_x": "emg_1", "gyro_y": "emg_2"})


@cache
def quick():
    """A window of an odd length, and several answers in each hop."""
    model = dk.Recognizer(recalibrate=False)
    model.learn(brisk(0))
    assert model.per_hop() > 1 and model.memory.layout.length % 2
    return model


def samples(frame):
    return frame.drop(NOT_CHANNELS, strict=False).to_numpy().astype(np.float32)


def frozen(model, subject=None):
    return Frozen.of(model.derived(), subject, model.per_hop(), model.recalibrate)


def written(model, folder, subject=None):
    """The C, without the compiling that `export` does for its own comparison."""
    texts, flash, ram = c_folder.sources(frozen(model, subject))
    for name, text in texts.items():
        (folder / name).write_text(text)
    return flash, ram


def built(folder, *flags, main="example.c"):
    need("cc")
    sources, program = [*folder.glob("driftkeep*.c"), main], folder / f"{Path(main).stem}.exe"
    build = ["cc", *STRICT, "-pedantic", *flags, "-I.", *sources, "-lm", "-o", program]
    subprocess.run(build, cwd=folder, check=True)
    return program


def run(program, text, *options, status=0):
    done = subprocess.run([program, *options], input=text.encode(), capture_output=True)
    assert done.returncode == status, done.stderr
    return (done.stderr if status else done.stdout).decode()


def lines(frame, labels=False):
    rows = frame.drop(NOT_CHANNELS, strict=False)
    return (rows.with_columns(frame["label"]) if labels else rows).write_csv(include_header=False)


def asked(program, text, *options):
    text = text if isinstance(text, str) else lines(text)
    kinds = {"start": float, "end": float, "predicted": str, "confidence": float}
    return pl.read_csv(io.StringIO(run(program, text, *options)), schema_overrides=kinds)
