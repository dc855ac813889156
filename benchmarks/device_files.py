"""Writes simulated signals in devices' own formats, from the makers' descriptions of them."""

import struct
import zipfile
from datetime import datetime, timedelta

import numpy as np

START = datetime(2026, 3, 2, 9)
_SECONDS_TO_START = int((START - datetime(1970, 1, 1)).total_seconds())


def cwa_blocks(counts, rate=100.0, first=0, packed=True):
    """Blocks from number `first` on. `counts` has three columns, or six with rotation first."""
    axes = counts.shape[1]
    size = 120 if packed else 240 // axes
    counts = counts[: len(counts) // size * size].reshape(-1, size, axes).astype(np.int64)
    numbers = first + np.arange(len(counts))
    begins = numbers * size / rate
    whole = np.ceil(begins).astype(int)
    moments = [START + timedelta(seconds=seconds) for seconds in whole.tolist()]
    stamps = [
        (m.year - 2000) << 26
        | m.month << 22
        | m.day << 17
        | m.hour << 12
        | m.minute << 6
        | m.second
        for m in moments
    ]
    words = np.zeros((len(counts), 256), "<u2")
    words[:, :2] = 0x5841, 508
    words[:, 5], words[:, 6] = numbers & 0xFFFF, numbers >> 16
    words[:, 7], words[:, 8] = np.array(stamps) & 0xFFFF, np.array(stamps) >> 16
    words[:, 9] = 2 << 10 if axes == 6 else 0  # 1/256 g, and a range of 2,000 deg/s.
    words[:, 12] = 0x4A | (axes << 4 | (0 if packed else 2)) << 8
    words[:, 13], words[:, 14] = np.round((whole - begins) * rate), size
    if packed:
        words[:, 15:255] = ((counts & 1023) << [0, 10, 20]).sum(axis=2).astype("<u4").view("<u2")
    else:
        words[:, 15:255] = counts.reshape(-1, 240).astype("<i2").view("<u2")
    words[:, 255] = -words.sum(axis=1).astype(np.int64) & 0xFFFF
    return words.tobytes()


def cwa_header(hardware=0):
    return (b"MD\xfc\x03" + bytes([hardware])).ljust(36, b"\0") + b"\x4a".ljust(988, b"\0")


def twelve_bits(counts):
    """ActiGraph's packing, in the order y, x, z."""
    values = np.append(counts[:, [1, 0, 2]].ravel(), [0] * (counts.size % 2)).astype(int) & 0xFFF
    pairs = (values[::2] << 12 | values[1::2]).astype(">u4").view(np.uint8).reshape(-1, 4)
    return pairs[:, 1:].tobytes()[: (counts.size * 3 + 1) // 2]


def gt3x_records(counts, rate=100, first=0, packed=False):
    """A record for each second from second `first` on. Packed ones need an even rate."""
    rows = counts[: len(counts) // rate * rate]
    payloads = np.frombuffer(twelve_bits(rows) if packed else rows.astype("<i2").tobytes(), "u1")
    payloads = payloads.reshape(len(rows) // rate, -1)
    kind, size, first = 0 if packed else 26, payloads.shape[1], _SECONDS_TO_START + first
    headers = b"".join(
        struct.pack("<BBIH", 0x1E, kind, first + n, size) for n in range(len(payloads))
    )
    records = np.hstack([np.frombuffer(headers, "u1").reshape(-1, 8), payloads])
    return np.c_[records, ~np.bitwise_xor.reduce(records, axis=1)].tobytes()


def write_gt3x(path, parts, seconds, rate=100, member="log.bin"):
    ticks = (_SECONDS_TO_START + 62135596800) * 10**7
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open(member, "w") as log:
            for part in parts:
                log.write(part)
        archive.writestr(
            "info.txt",
            f"Serial Number: MOS2\nSample Rate: {rate}\nStart Date: {ticks}\nStop Date: 0\n"
            f"Last Sample Time: {ticks + seconds * 10**7}\nTimeZone: 01:00:00\n"
            "Acceleration Scale: 256.0\nAcceleration Min: -8.0\nAcceleration Max: 8.0\n",
        )


def geneactiv(counts, rate=100):
    lines = ["Device Identity", "Time Zone:GMT +01:00", "Calibration Data"]
    lines += [f"{axis} {key}" for axis in "xyz" for key in ("gain:25600", "offset:0")]
    for page, rows in enumerate(counts.reshape(-1, 300, 3) & 0xFFF):
        began = START + timedelta(seconds=300 * page / rate)
        lines += ["Recorded Data", f"Sequence Number:{page}", f"Page Time:{began:%F %T:%f}"[:-3]]
        lines += ["Temperature:25.0", f"Measurement Frequency:{rate:.1f}"]
        lines.append("".join(f"{x:03X}{y:03X}{z:03X}000" for x, y, z in rows))
    return "\r\n".join([*lines, ""]).encode()
