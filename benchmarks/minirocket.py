"""The strongest pipeline that a user could assemble: Polars, aeon's MiniRocket and a ridge.

aeon pins its own versions of Numba and NumPy, so this runs as a script under another interpreter.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from aeon.transformations.collection.convolution_based import MiniRocket
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

LENGTH, STEP, SAMPLE = 128, 64, 3000


def cut(frame):
    signal = frame.drop("subject", "recording", "time", "label").to_numpy().astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(signal, LENGTH, axis=0)[::STEP]
    return np.ascontiguousarray(windows), frame["label"].to_numpy()[::STEP][: len(windows)]


def pipeline():
    rocket = MiniRocket(n_jobs=-1, random_state=0)
    return make_pipeline(rocket, StandardScaler(with_mean=False), RidgeClassifier())


def windows_per_second(path):
    """To learn, and then to predict. Reading is timed on the whole file, the rest on its start."""
    began = time.perf_counter()
    frame = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path)
    reading = (time.perf_counter() - began) / (frame.height // STEP)
    warm = cut(frame.head(20 * STEP))[0]
    pipeline().fit(warm, np.arange(len(warm)) % 2).predict(warm)
    model, rates = pipeline(), {}
    for job in ("learn", "predict"):
        began = time.perf_counter()
        windows, labels = cut(frame.head(SAMPLE * STEP))
        model.fit(windows, labels) if job == "learn" else model.predict(windows)
        rates[job] = 1 / (reading + (time.perf_counter() - began) / len(windows))
    return rates


if __name__ == "__main__":
    print(json.dumps(windows_per_second(Path(sys.argv[1]))))
