"""The pipeline that a user would otherwise write: Polars, vectorised NumPy features and River."""

import time

import numpy as np
import polars as pl
from river import forest

LENGTH, STEP, SAMPLE = 128, 64, 1500


def numpy_features(windows):
    """Moments, quantiles, band shares and entropy of each axis, size, vertical and horizontal."""
    up = windows[:, :3].mean(axis=2, keepdims=True)
    up /= np.linalg.norm(up, axis=1, keepdims=True) + 1e-6
    signals = [windows]
    for axes in np.split(windows, windows.shape[1] // 3, axis=1):
        square = np.square(axes).sum(axis=1, keepdims=True)
        vertical = (axes * up).sum(axis=1, keepdims=True)
        signals += [np.sqrt(square), vertical, np.sqrt(np.maximum(square - vertical**2, 0))]
    x = np.concatenate(signals, axis=1)
    mean, spread, jerk = x.mean(axis=2), x.std(axis=2) + 1e-4, np.diff(x)
    z, jerk_spread = (x - mean[..., None]) / spread[..., None], jerk.std(axis=2) + 1e-4
    power = np.square(abs(np.fft.rfft(z, norm="forward")[..., 1:])) + 1e-9
    power /= power.sum(axis=2, keepdims=True)
    each = [mean, spread, np.log(spread), np.log(jerk_spread), (z * z * z).mean(axis=2)]
    each += [(jerk * jerk * jerk).mean(axis=2) / jerk_spread**3, (power * np.log(power)).sum(2)]
    each += list(np.quantile(x, [0, 0.1, 0.25, 0.5, 0.75, 0.9, 1], axis=2))
    bands = np.add.reduceat(power, [0, 1, 2, 3, 5, 8, 12, 19, 28, 42], axis=2)
    axes, pairs = z[:, : min(6, windows.shape[1])], np.triu_indices(min(6, windows.shape[1]), 1)
    correlations = (axes @ axes.swapaxes(1, 2))[:, *pairs] / LENGTH
    return np.hstack([*each, bands.reshape(len(x), -1), correlations])


def windows_per_second(path):
    """To learn, and then to predict. Reading is timed on the whole file, the rest on its start."""
    began = time.perf_counter()
    frame = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path)
    reading = (time.perf_counter() - began) / (frame.height // STEP)
    model, rates = forest.ARFClassifier(n_models=10, seed=0), {}
    for job in ("learn", "predict"):
        began, head = time.perf_counter(), frame.head(SAMPLE * STEP)
        signal = head.drop("subject", "recording", "time", "label").to_numpy().astype(np.float32)
        windows = np.lib.stride_tricks.sliding_window_view(signal, LENGTH, axis=0)[::STEP]
        rows = numpy_features(np.ascontiguousarray(windows)).tolist()
        for row, label in zip(rows, head["label"][::STEP], strict=False):
            features = dict(enumerate(row))
            model.predict_one(features)
            if job == "learn":
                model.learn_one(features, label)
        rates[job] = 1 / (reading + (time.perf_counter() - began) / len(rows))
    return rates
