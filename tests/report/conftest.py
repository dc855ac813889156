from datetime import datetime

import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def make_predictions():
    def make(activities, windows=600, bout=40, subjects=1, recordings=1, clock=True):
        """Simulated answers, one in twenty wrong, for bouts of each activity in turn."""
        random = np.random.default_rng(0)
        index = np.arange(subjects * recordings * windows)
        labels = np.array(activities, object)[index // bout % len(activities)]
        wrong = random.random(len(index)) < 0.05
        frame = pl.DataFrame(
            {
                "subject": [f"s{i}" for i in index // (recordings * windows)],
                "recording": [f"day{i}" for i in index // windows % recordings],
                "start": index % windows * 1.28,
                "end": index % windows * 1.28 + 2.56,
                "predicted": np.where(wrong, "unknown", labels).tolist(),
                "confidence": np.where(wrong, 0.3, random.uniform(0.85, 1, len(index))),
                "label": labels.tolist(),
            }
        )
        days = pl.col("recording").str.slice(3).cast(int)
        since = pl.duration(days=days, milliseconds=pl.col("start") * 1000)
        return frame.with_columns(clock=datetime(2026, 3, 2, 9) + since) if clock else frame

    return make
