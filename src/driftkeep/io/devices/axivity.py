"""Axivity's AX3 and AX6, after the Open Movement project's description of .cwa files."""

from collections.abc import Iterator

import numpy as np

from driftkeep.contract import Array
from driftkeep.io.devices.blocks import DeviceSheet, clocked, damage
from driftkeep.io.files import File
from driftkeep.io.options import Options

_HEADER_BYTES, _BLOCK_BYTES, _BLOCKS_AT_ONCE = 1024, 512, 1024
_MARK, _FRACTION, _DATE, _SCALES, _FORM, _OFFSET, _COUNT, _DATA = 0, 2, 7, 9, 12, 13, 14, 15
"""Where things stand among the 16-bit words of a block."""
_ROWS = {0x30: 120, 0x32: 80, 0x62: 40}
"""In a block of three packed axes, three plain ones, or six."""


def cwa_sheet(file: File, options: Options) -> DeviceSheet:
    """The samples of a .cwa file."""
    return DeviceSheet(file, "Axivity", lambda notes: clocked(_blocks(file, notes)))


def _blocks(file: File, notes: list[str]) -> Iterator[tuple[Array, Array, float]]:
    lost = form = 0
    with file.open() as stream:
        stream.read(_HEADER_BYTES)
        while data := stream.read(_BLOCK_BYTES * _BLOCKS_AT_ONCE):
            count, cut = divmod(len(data), _BLOCK_BYTES)
            words = np.frombuffer(data, "<u2", count * 256).reshape(count, 256)
            sound = (words[:, _MARK] == 0x5841) & (words.sum(axis=1, dtype=np.uint16) == 0)
            sound &= np.isin(words[:, _FORM] >> 8, list(_ROWS))
            form = form or int(words[sound, _FORM][:1].sum())
            sound &= (words[:, _FORM] == form) & (words[:, _COUNT] > 0)
            lost += count - int(sound.sum()) + bool(cut)
            if sound.any():
                words, rate = words[sound], 3200 / 2 ** (15 - (form & 15))
                yield _starts(words, rate), _values(words, form >> 8), rate
    notes += damage(lost, "blocks")


def _starts(words: Array, rate: float) -> Array:
    """A block's timestamp is that of the sample at its offset."""
    packed = words[:, _DATE] | words[:, _DATE + 1].astype(np.int64) << 16
    months = (30 + (packed >> 26)) * 12 + (packed >> 22 & 15) - 1
    days = months.astype("M8[M]").astype("M8[D]").astype(np.int64) + (packed >> 17 & 31) - 1
    seconds = days * 86400 + (packed >> 12 & 31) * 3600 + (packed >> 6 & 63) * 60 + (packed & 63)
    fraction = (words[:, _FRACTION] >> 15) * (words[:, _FRACTION] & 0x7FFF) / 2**15
    offset = words[:, _OFFSET].astype(np.int16) + np.floor(fraction * rate)
    starts, lag = seconds + (fraction - offset / rate), min(len(words) // 2, 64)
    if lag > 4 and not fraction.any():  # Offsets then reach a second, so the true rate matters.
        true = lag * int(words[0, _COUNT]) / np.median(starts[lag:] - starts[:-lag])
        return seconds - offset / true if abs(true / rate - 1) < 0.15 else starts
    return starts


def _values(words: Array, form: int) -> Array:
    data, scales = np.ascontiguousarray(words[:, _DATA:-1]), words[:, _SCALES, None]
    if form == 0x30:  # Ten bits for each axis, and two for an exponent that they share.
        packed = data.view("<i4")
        exponent = packed >> 30 & 3
        axes = [(packed << shift >> 22) << exponent for shift in (22, 12, 2)]
        values = np.array(axes, np.float32) / 256
    else:
        counts = data.view("<i2").reshape(len(data), _ROWS[form], -1).transpose(2, 0, 1)
        values = np.roll(counts, 3, axis=0).astype(np.float32, order="C")  # Rotation came first.
        values[:3] /= 256 << (scales >> 13)
        values[3:] *= np.where(scales >> 10 & 7, 8000 / 2.0 ** (scales >> 10 & 7), 2000) / 2**15
    if (words[:, _COUNT] < _ROWS[form]).any():
        values[:, np.arange(_ROWS[form]) >= words[:, _COUNT, None]] = np.nan
    return values
