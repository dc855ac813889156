import numpy as np
import polars as pl
import pytest

from driftkeep.evaluation import prepare

ACTIVITIES = ("walk", "run", "sit", "climb")


def simulate(subjects=4, takes=1, seconds=30, activities=ACTIVITIES, rate=20):
    """Simulated recordings: each activity swings at its own pace, each take at its own tilt."""
    random = np.random.default_rng(0)
    time = np.arange(seconds * rate) / rate
    frames = []
    for subject, take, pace in np.ndindex(subjects, takes, len(activities)):
        swing = np.sin(2 * np.pi * (1 + pace) * time[:, None] + random.uniform(0, 6, 3))
        signal = 0.3 * swing + random.normal([0, 0, 1], 0.05) + random.normal(0, 0.02, swing.shape)
        frames.append(
            pl.DataFrame(signal, ["acc_x", "acc_y", "acc_z"]).with_columns(
                subject=pl.lit(f"s{subject + 1}"),
                recording=pl.lit(f"r{len(frames)}"),
                label=pl.lit(activities[pace]),
                time=time,
                visit=pl.lit(f"day {9 + take}"),
            )
        )
    return pl.concat(frames)


class Lookup:
    """Gives each row the label of the nearest one it keeps, if within `reach`."""

    keeps_data, growth = True, "with every row"

    def __init__(self, reads="features", reach=np.inf, resets=False):
        self.reads, self.reach, self.resets = reads, reach, resets
        self.x, self.y, self.ended = [], [], False

    def learn(self, x, y, source=None):
        if self.resets and self.ended:
            self.x, self.y = [], []
        self.x, self.y, self.ended = [*self.x, *x.reshape(len(x), -1)], [*self.y, *y], False

    def end_stage(self):
        self.ended = True

    def predict(self, x, subject=""):
        if not self.y:
            return np.full(len(x), None)
        kept, asked = np.array(self.x, float), x.reshape(len(x), -1).astype(float)
        squares = (asked**2).sum(1)[:, None] - 2 * asked @ kept.T + (kept**2).sum(1)
        nearest = np.array(self.y, object)[squares.argmin(axis=1)]
        return np.where(squares.min(axis=1) <= self.reach, nearest, None)

    def state(self):
        return {"x": np.array(self.x)}


@pytest.fixture(scope="session")
def simulated():
    return simulate


@pytest.fixture(scope="session")
def lookup():
    return Lookup


@pytest.fixture(scope="session")
def study():
    return simulate()


@pytest.fixture(scope="session")
def examples(study):
    return prepare(study, window=2)


@pytest.fixture(scope="session")
def table():
    """A simulated table in wild units, with gaps, whose label and value both follow `a`."""
    random = np.random.default_rng(0)
    a = random.normal(size=400)
    return pl.DataFrame(
        {
            "a": 1e6 + 1e3 * a,
            "b": np.where(random.random(400) < 0.1, np.nan, random.normal(0, 1e5, 400)),
            "site": np.repeat(["north", "east"], 200),
            "label": np.where(a > 0, "up", "down"),
            "value": 3 * a + random.normal(0, 0.1, 400),
        }
    )
