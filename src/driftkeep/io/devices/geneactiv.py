"""GENEActiv's .bin files: a header with the calibration, then pages of samples in hexadecimal."""

import re
from collections.abc import Iterator

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.clocks.dates import MICRO, parse_moment
from driftkeep.io.devices.blocks import DeviceSheet, clocked, damage
from driftkeep.io.files import File
from driftkeep.io.options import Options

_PAGE = re.compile(
    rb"Page Time:([-\d :]{19,23})\s.{0,300}?Frequency:([1-9]\d{0,3}[.,]?\d*)\s+([0-9A-F]{3600})\b",
    re.S,
)
_BYTES_AT_ONCE = 1 << 21


def geneactiv_sheet(file: File, options: Options) -> DeviceSheet:
    """The calibrated acceleration in a .bin file."""
    header = file.start()
    gains, offsets = (
        re.findall(rb"[xyz] %b:(-?\d{1,9})" % k, header) for k in (b"gain", b"offset")
    )
    if len(gains) != 3 or len(offsets) != 3 or not all(map(int, gains)):
        raise InputError(f"{file} is a GENEActiv file whose calibration is damaged or cut off")
    calibration = np.array([gains, offsets], float)[..., None, None]
    return DeviceSheet(file, "GENEActiv", lambda notes: clocked(_pages(file, calibration, notes)))


def _pages(
    file: File, calibration: Array, notes: list[str]
) -> Iterator[tuple[Array, Array, float]]:
    (gains, offsets), lost, rest, ended = calibration, 0, b"", False
    with file.open() as stream:
        while not ended:
            ended = not (data := stream.read(_BYTES_AT_ONCE))
            texts = (rest + data).split(b"Recorded Data")
            rest = b"" if ended else texts.pop()[:8000]
            pages = filter(None, (_PAGE.search(text[:8000]) for text in texts))
            sound = [(at, page) for page in pages if (at := parse_moment(page[1].decode(), "dmy"))]
            lost += len(texts) - len(sound)
            if sound:
                # Twelve bits for each axis, and twelve for the light and the button.
                packed = bytes.fromhex(b"".join(page[3] for _, page in sound).decode())
                a, b, c = np.frombuffer(packed, ">i2").reshape(-1, 300, 3).transpose(2, 0, 1)
                counts = np.array([a >> 4, a << 12 >> 4 | b >> 8 & 255, b << 8 >> 4 | c >> 12 & 15])
                values = ((counts * 100.0 - offsets) / gains).astype(np.float32)
                rate = float(sound[0][1][2].replace(b",", b"."))
                yield np.array([at.micros for at, _ in sound]) / MICRO, values, rate
    notes += damage(max(0, lost - 1), "pages")  # The header is no page.
