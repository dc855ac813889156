"""A simulated signal, and ways to write it and to compare what is read."""

from dataclasses import dataclass, fields
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from driftkeep.windows import Layout, Windows, windows

CHANNELS = ("acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z")


@dataclass
class Walk:
    """Twelve simulated seconds at 50 Hz, in g and rad/s."""

    time: np.ndarray
    acc: np.ndarray
    gyro: np.ndarray
    gravity: np.ndarray
    began = datetime(2024, 3, 15, 10, 20, 30)
    epoch = 1710498030

    @staticmethod
    def at(time):
        phase = 2 * np.pi * np.asarray(time)[:, None] * [1.1, 1.9, 2.3]
        gravity = np.tile([0.36, 0.8, -0.48], (len(time), 1))
        return Walk(time, gravity + 0.3 * np.sin(phase), 1.2 * np.cos(0.7 * phase), gravity)

    def frame(self, **extra):
        values = np.hstack([self.acc, self.gyro]).T
        return pl.DataFrame(
            {"time": self.time, **dict(zip(CHANNELS, values, strict=True)), **extra}
        )

    def stamps(self, layout="%Y-%m-%d %H:%M:%S.%f", cut=3, began=None):
        moments = ((began or self.began) + timedelta(seconds=float(t)) for t in self.time)
        return [moment.strftime(layout)[: -cut or None] for moment in moments]

    def is_in(self, data, channels=CHANNELS, tolerance=2e-5):
        (recording,) = data
        frame = data.to_frame()
        assert recording.channels == channels
        assert recording.rate == pytest.approx(50, rel=0.01)
        np.testing.assert_allclose(frame["time"], self.time, atol=1e-3)
        expected = self.frame().select(channels).to_numpy()
        np.testing.assert_allclose(frame.select(channels).to_numpy(), expected, atol=tolerance)
        return True


@pytest.fixture
def walk():
    return Walk.at(np.arange(600) / 50)


@pytest.fixture
def write(tmp_path):
    """Write columns (scalars, 1-D or 2-D) under a header, as a text file."""

    def write(name, header, *columns, separator=",", end="\n", decimal=".", encoding="utf-8"):
        count = max((len(c) for c in columns if not np.isscalar(c)), default=0)
        blocks = [np.full(count, c) if np.isscalar(c) else np.asarray(c) for c in columns]
        cells = [
            [f"{v:.6f}".replace(".", decimal) if isinstance(v, float) else str(v) for v in column]
            for block in blocks
            for column in block.reshape(count, -1).T
        ]
        lines = ([header] if header else []) + list(map(separator.join, zip(*cells, strict=True)))
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes("".join(line + end for line in lines).encode(encoding))
        return path

    return write


@pytest.fixture
def cut():
    """All windows of some recordings as one batch."""

    def cut(data, layout=None, known=None):
        layout = layout or Layout.for_data(data)
        batches = [batch for recording in data for batch in windows(recording, layout, known)]
        return Windows.join(batches or [Windows.none(len(layout.channels), layout.length)])

    return cut


@pytest.fixture
def same_windows():
    def same_windows(one, other):
        assert len(one) > 0
        for field in fields(one):
            np.testing.assert_array_equal(getattr(one, field.name), getattr(other, field.name))
        return True

    return same_windows
