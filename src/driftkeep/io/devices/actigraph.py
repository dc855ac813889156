"""ActiGraph's .gt3x files in both layouts, after ActiGraph's own descriptions of them."""

import re
import struct
import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import IO

import numpy as np

from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io.devices.blocks import DeviceSheet, Rows, damage
from driftkeep.io.files import File, parsing
from driftkeep.io.options import Options

_HEADER = struct.Struct("<xBIH")
_ACTIVITY, _ACTIVITY2 = 0, 26
_YEAR_1 = -62135596800
_LONGEST_SLEEP = 86400
"""In seconds. A longer silence is left as a gap."""
_MOST_FAULTS = 100_000


def gt3x_sheet(file: File, options: Options) -> DeviceSheet:
    """The samples of a .gt3x file, with idle sleep filled in as ActiLife does it."""
    sheet = DeviceSheet(file, "ActiGraph", partial(_rows, file))
    sheet.holds = True
    return sheet


def _rows(file: File, notes: list[str]) -> Iterator[Rows]:
    with (
        file.open() as stream,
        parsing(file, "an ActiGraph file"),
        zipfile.ZipFile(stream) as zipped,
    ):
        file.check_size(sum(member.file_size for member in zipped.filelist))
        info = dict(
            re.findall(r"(\w[\w ]*): *(.*\S)", zipped.read("info.txt")[:9999].decode("latin-1"))
        )
        if not 0 < (rate := int(info["Sample Rate"])) <= 1000:
            raise InputError(f"{file} is damaged: it gives a rate of {rate} Hz")
        start, end = (
            int(info.get(k, 0)) // 10**7 + _YEAR_1 for k in ("Start Date", "Last Sample Time")
        )
        usual = 341 if info["Serial Number"][:3] in ("NEO", "CLE", "MRA") else 256
        scale = float(info.get("Acceleration Scale", "").replace(",", ".") or usual)
        # ActiLife rounds to a thousandth, so that its CSV of a file is known as the same recording.
        exact = np.arange(1 << 16).astype(np.int16) * (1000 / scale)
        in_g = (np.trunc(exact + np.copysign(0.5, exact)) / 1000).astype(np.float32)
        if "log.bin" not in zipped.NameToInfo:
            log, first = zipped.open("activity.bin"), 0
            while len(data := log.read(9 << 16)) > 4:
                counts = _twelve_bits(np.frombuffer(data, np.uint8)[None], len(data) * 2 // 9)[0]
                yield start + np.arange(first, first := first + len(counts)) / rate, in_g[counts.T]
            return
        records = _records(zipped.open("log.bin"), rate, notes)
        seconds = _with_sleep(records, end, file.allowance // rate)
        while batch := list(islice(seconds, 1024)):
            stamps, payloads, asleep = zip(*batch, strict=True)
            packed = np.frombuffer(b"".join(payloads), np.uint8).reshape(len(batch), -1)
            is_wide = packed.shape[1] == 6 * rate
            counts = (
                packed.view("<i2").reshape(-1, rate, 3) if is_wide else _twelve_bits(packed, rate)
            )
            values = in_g.take(counts.transpose(2, 0, 1))
            values[:, list(asleep)] = values[:, list(asleep), -1:]
            yield np.add.outer(stamps, np.arange(rate) / rate).ravel(), values.reshape(3, -1)


def _twelve_bits(packed: Array, rows: int) -> Array:
    """`(records, rows, xyz)` from values that are packed in the order y, x, z."""
    padded = np.pad(packed, ((0, 0), (0, -packed.shape[1] % 3))).astype(np.int16)
    a, b, c = padded[:, ::3], padded[:, 1::3], padded[:, 2::3]
    values = np.stack([(a << 8 | b) >> 4, b << 12 >> 4 | c], axis=2).reshape(len(packed), -1)
    return values[:, : 3 * rows].reshape(-1, rows, 3)[..., [1, 0, 2]]


def _records(log: IO[bytes], rate: int, notes: list[str]) -> Iterator[tuple[int, bytes] | None]:
    """The timestamp and bytes of each second of activity, and None where the log is damaged."""
    sizes = {_ACTIVITY: (9 * rate + 1) // 2, _ACTIVITY2: 6 * rate}
    data, at, lost, faults, astray, ended = b"", 0, 0, 0, False, False
    while not ended and faults < _MOST_FAULTS:
        more = log.read(1 << 20)
        data, at, ended = data[at:] + more, 0, not more
        parity = np.bitwise_xor.accumulate(np.frombuffer(b"\0" + data, np.uint8)).tobytes()
        while at < len(data) - (0 if ended else 1 << 17):
            kind, stamp, size = _HEADER.unpack_from(data, at) if at + 8 < len(data) else (0, 0, 0)
            end, is_activity = at + size + 9, sizes.get(kind) == size
            whole = data[at] == 0x1E and end <= len(data) and parity[at] ^ parity[end] == 0xFF
            # One byte of checksum also fits by chance, so after a fault only activity counts.
            if whole and (is_activity or not astray):
                if is_activity:
                    sizes, astray = {kind: size}, False
                    yield stamp, data[at + 8 : end - 1]
                at = end
                continue
            following = data.find(b"\x1e", at + 1) % (len(data) + 1)
            if not astray and data[at:following].strip(b"\0"):
                lost, astray = lost + 1, True
                yield None
            at, faults = following, faults + astray
    notes += damage(lost + (not ended), "stretches")


def _with_sleep(
    records: Iterator[tuple[int, bytes] | None], end: int, room: int
) -> Iterator[tuple[int, bytes, bool]]:
    """With the last record again for each second that the device slept, up to `room` of them."""
    last = None
    for record in chain(records, [(end, b"")]):
        if record and last and 1 < record[0] - last[0] <= min(_LONGEST_SLEEP, room):
            room -= record[0] - last[0]
            yield from ((second, last[1], True) for second in range(last[0] + 1, record[0]))
        last = record
        if record and record[1]:
            yield *record, False
