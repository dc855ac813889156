"""Input far past each stated limit is refused under a cap on memory and on processor time."""

import gzip
import os
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from driftkeep import limits

resource = pytest.importorskip("resource", reason="needs POSIX")

CAP_BYTES = 1536 << 20
CAP_SECONDS = 60  # Most of it is room for a first run's compilation.
LEARN = "learn --model new.dk --rate 50"
PAST = {
    "MAX_CHANNELS": [f"{LEARN} channels.csv"],
    "MAX_CLASSES": [f"{LEARN} classes.csv", "learn --model new.dk --target label classes.csv"],
    "MAX_COLUMNS": [f"{LEARN} columns.csv", "learn --model new.dk --target c0 columns.csv"],
    "MAX_LINE_BYTES": [f"{LEARN} line.csv.gz"],
    "MAX_INTERVALS": ["inspect march.csv --labels intervals.csv"],
    "MAX_OVERLAPPING": ["inspect march.csv --labels overlaps.csv"],
    "MAX_EXPANSION": ["learn --model new.dk --target label line.csv.gz"],
    "MAX_EXPANDED_BYTES": ["inspect march.csv --labels line.csv.gz"],
    "MAX_WINDOW_SAMPLES": ["learn march.csv --model new.dk --window 1e8"],
    "MAX_MODEL_BYTES": ["info huge.dk"],
    "MAX_HIDDEN": ["learn march.csv --model new.dk --method replay:width=1000000000"],
    "MAX_VIEWS": ["learn views --model new.dk"],
    "MAX_SUGGESTIONS": ["suggest march.csv --model me.dk -n 1000000000000"],
    "MAX_STAGES": ["evaluate march.csv --stages time --stage-count 1000000000000"],
    "MAX_SEEDS": ["evaluate march.csv --seeds 1000000000000"],
    "MAX_GRID_POINTS": ["evaluate march.csv --tune hop=" + ",".join(map(str, range(1, 1002)))],
    "MAX_UNITS": ["theory solve -K 1000000000"],
    "MAX_ERF_EQUATION_UNITS": ["theory solve -K 256 -M 256"],
    "MAX_RELU_EQUATION_UNITS": ["theory solve --activation relu -K 256 -M 256"],
    "MAX_SETTING": ["theory solve --eta 1e200"],
    "MAX_ALPHA": ["theory solve --until 1e200"],
    "MAX_RUNS": ["theory simulate --runs 1000000000000"],
    "MAX_STEPS": ["theory simulate --until 1e12 --n 1e12"],
    "MAX_STORED_NUMBERS": ["theory simulate --method explicit --n 1e10 --until 1"],
    "MAX_SWEEP_POINTS": ["theory sweep --vary eta=0.1:1:90000 --vary delta=0:1:90000"],
    "MAX_RANGE_VALUES": ["theory solve --alphas 0:1:1000000000000"],
}

OF_THE_SERVER = {
    "MAX_REQUEST_BYTES",
    "MAX_UPLOAD_BYTES",
    "MAX_REQUESTS_A_SECOND",
    "MAX_SENDERS",
    "MAX_OPEN_RECORDINGS",
    "MAX_OPEN_BYTES",
}
"""These are tried in tests/serve/test_guard.py."""


def wide(path, columns):
    path.write_text(",".join(f"c{n}" for n in range(columns)) + ("\n1" + ",1" * (columns - 1)) * 9)


def many_classes(path):
    rows = np.arange(100 * limits.MAX_CLASSES)
    pl.DataFrame({"emg": np.sin(rows), "label": [f"kind {n}" for n in rows]}).write_csv(path)


def endless_line(path):
    head = gzip.compress(b"emg,label\n" + b"1,a\n" * 1_000)
    path.write_bytes(head + gzip.compress(b"1" * (1 << 24)) * 256)


def intervals(path, count):
    path.write_text("start,end,label\n" + "1,200,walking\n" * count)


def huge(path):
    path.touch()
    os.truncate(path, 4 * limits.MAX_MODEL_BYTES)


def views(folder):
    """Each recording has all of seven sensors, or another five."""
    folder.mkdir()
    random = np.random.default_rng(0)
    body = ["wrist", "hip", "ankle", "chest", "thigh", "head", "arm"]
    for number, places in enumerate([body, *combinations(body, 5)]):
        axes = {f"{p}_acc_{a}": random.normal(a == "z", 0.1, 300) for p in places for a in "xyz"}
        frame = pl.DataFrame(axes | {"time": np.arange(300) / 50, "label": "walking"})
        frame.write_csv(folder / f"{number}.csv")


FILES = {
    "views": views,
    "channels.csv": lambda path: wide(path, 10 * limits.MAX_CHANNELS),
    "columns.csv": lambda path: wide(path, 20 * limits.MAX_COLUMNS),
    "classes.csv": many_classes,
    "line.csv.gz": endless_line,
    "intervals.csv": lambda path: intervals(path, 3 * limits.MAX_INTERVALS),
    "overlaps.csv": lambda path: intervals(path, 10 * limits.MAX_OVERLAPPING),
    "huge.dk": huge,
}


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CAP_SECONDS, CAP_SECONDS))


def test_every_limit_is_tried():
    assert PAST.keys() | OF_THE_SERVER == {name for name in vars(limits) if name.startswith("MAX_")}


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the cap misses mapped memory")
@pytest.mark.parametrize(("limit", "command"), [(k, c) for k, each in PAST.items() for c in each])
def test_the_refusal_names_the_limit(spawn, limit, command):
    if "--method replay" in command:
        pytest.importorskip("torch")
    for name in FILES.keys() & command.split():
        FILES[name](Path(name))
    # Each thread reserves memory, and their number would follow the machine's cores.
    threads = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "POLARS_MAX_THREADS"], "1")
    process = spawn(*command.split(), preexec_fn=cap, env={**os.environ, **threads})
    message = process.communicate()[1]
    assert process.returncode == 2, message
    most = getattr(limits, limit)
    spellings = [f"{most:,.0f}", f"{most:g}", f"{int(most) >> 20:,} MiB"]
    assert any(f" {spelling}" in message for spelling in spellings), message
