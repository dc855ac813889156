"""Feeds damaged input to every parser of the reader. Only `InputError` may come out.

    python -m benchmarks.fuzz_reader CPU_SECONDS [--seed N] [--parser NAME]

Each input that raises anything else, warns or is slow is kept in a temporary folder.
"""

import argparse
import bz2
import faulthandler
import gzip
import io
import json
import lzma
import os
import random
import re
import signal as signals
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from functools import cache, partial
from pathlib import Path

import edfio
import numpy as np
import polars as pl

from benchmarks import device_files as made
from driftkeep import InputError
from driftkeep.io import LiveReader, LiveSamples, read, read_table
from driftkeep.windows import Layout, Windower, windows

SLOW_SECONDS = 30
TOKENS = [
    *b'" , ; \t \r \n \0 - . : # * ^.*$ {} [[[ ]'.split(b" "),
    *b"nan inf -inf 1e999 1e300 1e-320 1e38 0 -1 null true".split(),
    *b"time t x y z acc_x gyro_z label subject recording".split(),
    *b"sensor start end date duration ACC".split(),
    *b"(ms) (g) (deg/s) 9999999999999999999999 2024-02-30 01/02/2024 25:61 1:30 +99:00 Z".split(),
    *(b"", b" ", b"\xff\xfe", b"\xef\xbb\xbf", "٣²é".encode(), b"0 Hz", b"9999-12-31 23:59:60"),
]
JSON_TOKENS = b'null true [] {} [1,2] {"a":1} "" "a" "../a" "\\ud800" 0 -1 1e999 NaN 1e30'.split()
KEYWORDS = [
    *[{}] * 12,
    *({"rate": rate} for rate in (0.001, 50, 1e6)),
    *({"channels": names} for names in ("x,y,z", "2,3", "acc_x", "label")),
    *({f"{role}_column": "2"} for role in ("time", "label", "subject", "recording")),
    {"columns": "time,emg,-"},
    {"time_unit": "days"},
    {"acc_unit": "mg", "sensor": "linear"},
    {"timezone": "Asia/Tokyo", "date_order": "mdy"},
    {"separator": " ", "skip_lines": 2},
    {"decimal": ",", "encoding": "cp1252"},
]


def signal():
    seconds = np.arange(200) / 50
    values = (np.sin(seconds[:, None] * np.arange(3, 9)) / 4 + np.eye(6)[1]).round(3).T
    names = [f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz"]
    extra = {"subject": ["ann"] * 200, "label": ["walk"] * 150 + ["sit"] * 50}
    return pl.DataFrame({"time": seconds, **dict(zip(names, values, strict=True)), **extra})


def texts():
    plain = signal()
    dated = plain.with_columns((1.7e12 + pl.col("time") * 1e3).round().cast(pl.Datetime("ms")))
    bare = plain.select("time", x="acc_x", y="acc_y", z="acc_z")
    forms = [
        plain.write_csv(),
        plain.write_csv(separator=";", decimal_comma=True, quote_style="always"),
        dated.write_csv(),
        dated.write_csv(datetime_format="%d/%m/%y %H:%M:%S +0100", include_header=False),
        "Start Date 6/14/2018\nStart Time 11:27:00\nat 50 Hz\n" + bare.drop("time").write_csv(),
        bare.write_csv(separator=" "),
        bare.with_columns(sensor=pl.Series(["ACC", "GYRO"] * 100)).write_csv(),
        plain.select("subject", "label", "time", "^acc.*$").write_csv(
            None, include_header=False, line_terminator=";\n"
        ),
    ]
    rows = list(bare.iter_rows())
    forms += [
        "".join("t = {} | AcX = {} | AcY = {} | AcZ = {}\n".format(*row) for row in rows),
        "".join("10:20:{:06.3f} -> ({}, {}, {})\n".format(*row) for row in rows),
        "".join("Acc (g) [ {1}, {2}, {3} ], t [ {0} ]\n".format(*row) for row in rows),
        "".join(
            json.dumps({"t": rows[n][0], "acc": [row[1:] for row in rows[n : n + 4]]}) + "\n"
            for n in range(0, len(rows), 4)
        ),
        "Baud rate: 9600\nRate: 50 Hz\n" + bare.drop("time").with_row_index("seq").write_csv(),
        dated.write_csv(datetime_format="%H:%M:%S:%3f"),
        plain.write_ndjson(),
        ",acc,,,gyro,,\ntime,x,y,z,x,y,z\n" + plain[:, :7].write_csv(include_header=False),
        (plain[:, :7] * 2048).cast(int).rename({"gyro_x": "GyX"}).write_csv(),
        bare.rename({"x": "acc0", "y": "acc1", "z": "acc2"}).write_csv(),
    ]
    late = '0,2,walk\n2,3,7\n{"start": 1, "end": 2, "label": "sit"}\n'
    forms += [
        plain.write_csv() + late,
        plain.write_ndjson() + late,
        plain.write_csv() + plain.sample(99, seed=0).sort("time").write_csv() + late,
        bare[:, 1:].write_csv().replace("\n0.", "\n\n0."),
    ]
    return [form.encode() for form in forms]


@cache
def documents():
    """Sensor Logger's pushed messages and its JSON, Edge Impulse's JSON, and ARFF."""
    rows = signal().select(
        time=(pl.col("time") * 1e9 + 1.7e18).cast(int), x="acc_x", y="acc_y", z="acc_z"
    )
    sensors = ["Accelerometer", "Gravity", "Gyroscope"]
    entries = [
        {"name": s.lower(), "time": r["time"], "values": r}
        for r in rows.to_dicts()
        for s in sensors
    ]
    entries.insert(9, {"name": "annotation", "time": rows["time"][3], "values": {"text": "walk"}})
    pushed = [
        {"sessionId": "s", "deviceId": "d", "payload": entries[n : n + 99]}
        for n in range(0, 600, 99)
    ]
    export = [{"sensor": s, "seconds_elapsed": 1, **r} for s in sensors for r in rows.to_dicts()]
    export.append({"sensor": "Metadata", "platform": "ios"})
    export.append(
        {"sensor": "Annotation", "seconds_elapsed": 1, "time": rows["time"][3], "text": "a"}
    )
    axes = [{"name": f"acc{axis}", "units": "g"} for axis in "XYZ"]
    impulse = {"payload": {"interval_ms": 20, "sensors": axes, "values": rows[:, 1:].rows()}}
    arff = (
        "@relation r\n@attribute a real\n@attribute label {'a b',c}\n@data\n"
        + "{0 2}\n1,'a b'\n" * 9
    )
    forms = ["\n".join(map(json.dumps, pushed)), json.dumps(export), json.dumps(impulse), arff]
    return [form.encode() for form in forms]


LABELS = [
    b"start,end,label\n0,2,walk\n2.5,4,sit\n",
    b"subject;Activity;From;To\nann;walk;2023-11-14 22:13:20;2023-11-14 22:13:23\n",
    b"date,start,duration,label\n11/12/2023,22:13:20,0:02,walk\n14/11/2023,22:13:22,1:00,sit\n",
    b"0:00-0:02 walk\n0:02-0:04 sit\n",
    b"a\t\t0\t2000\t2000\t1\na\t\t2500\t4000\t1500\t2\n",
    b"start,minutes,legs,posture\n0:00,0.03,walk,\n0:02,0.03,,sit\n",
    b"0:00\twalk\n0:02\tsit\n",
    b"a\t\t0:00.0\t0.0\t0:02.0\t2.0\twalk\na\t\t0:02.5\t2.5\t0:04.0\t4.0\tsit\n",
    b"time,label,status\n0,walk,START\n2,walk,STOP\n3,start sit,START\n",
    b"start_ms,end,label\n0,2000,walk\n2500,,sit\n",
    b'id,label\n1,"[{""start"": 0, ""end"": 2, ""timeserieslabels"": [""walk""]}]"\n',
]


def damaged(data, chance):
    for _ in range(chance.choice([1, 1, 2, 3, 8])):
        cells = re.split(rb"([,;\t\n ])", data)
        at = int(len(cells) * chance.random() ** chance.choice([1, 6]))
        byte = chance.randrange(len(data) + 1)
        match 8 if data[:2] in (b'{"', b"[{") and chance.random() < 0.6 else chance.randrange(8):
            case 0:
                data = data[:byte]
            case 1:
                data = data[:byte] + chance.randbytes(chance.choice([1, 4])) + data[byte + 1 :]
            case 2:
                data = data[:byte] + data[chance.randrange(len(data) + 1) :]
            case 3:
                data = data.replace(cells[at] or b",", chance.choice(TOKENS))
            case 4:
                column = chance.randrange(9)
                pattern = rb"(?m)(?<=\n)((?:[^,;\n]*[,;]){%d})[^,;\n]*" % column
                data = re.sub(pattern, rb"\g<1>" + chance.choice(TOKENS), data)
            case 8:  # Another value, or another key, in JSON that stays valid.
                values = list(re.finditer(rb'"[^"]*"|-?\d[\d.e+-]*', data))[
                    : chance.choice([20, 9999])
                ]
                found = chance.choice(values or [re.match(b"", data)])
                other = chance.choice([*JSON_TOKENS, *(value[0] for value in values[:9])])
                data = data[: found.start()] + other + data[found.end() :]
            case _:
                cells[at] = chance.choice(TOKENS) + chance.choice([b"", cells[at]])
                data = b"".join(cells)
    return data


def use(data):
    data.summary(), data.to_frame(), [(r.digest, r.labelled_seconds()) for r in data]
    layout = Layout.for_data(data, window=1.0)
    for recording in data:
        for batch in windows(recording, layout):
            assert np.isfinite(batch.samples).all()


def fuzz_text(path, chance, forms):
    path.write_bytes(damaged(chance.choice(forms), chance))
    use(read(path, **chance.choice(KEYWORDS)))


def with_wrong_bytes(content, chance):
    content = bytearray(content)
    for _ in range(chance.choice([1, 2, 5])):
        content[chance.randrange(len(content))] = chance.randrange(256)
    return content


def fuzz_packed(path, chance, forms):
    packed, kind = io.BytesIO(), chance.randrange(3)
    if kind == 0:
        compress = chance.choice([partial(gzip.compress, mtime=0), bz2.compress, lzma.compress])
        packed.write(compress(chance.choice(forms)))
    else:
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in chance.sample(["Accelerometer", "Gyroscope", "Gravity", "a/b"], 3):
                archive.writestr(f"{name}.csv", damaged(chance.choice([forms[5], *forms]), chance))
    content = packed.getvalue()
    path.write_bytes(content if kind == 1 else with_wrong_bytes(content, chance))
    use(read(path))


def fuzz_parquet(path, chance, forms):
    """Polars decodes these, and aborts the process where a page has a negative number of values."""
    signal().write_parquet(content := io.BytesIO())
    path.write_bytes(with_wrong_bytes(content.getvalue(), chance))
    use(read(path))


def fuzz_documents(path, chance, forms):
    path.write_bytes(damaged(chance.choice(documents()[:3]), chance))
    use(read(path))


def fuzz_devices(path, chance, forms):
    """Half of the blocks and records get a checksum that fits, so that the damage is parsed."""
    counts = (signal().select("^acc.*$").to_numpy() * 256).astype(int).repeat(6, axis=0)
    kind, packed = chance.randrange(5), chance.random() < 0.5
    if kind == 0:
        six = not packed and chance.random() < 0.5
        blocks = made.cwa_blocks(np.tile(counts, 2) if six else counts, packed=packed)
        words = np.frombuffer(blocks, "<u2").reshape(-1, 256).copy()
        words[:, :15] = np.frombuffer(
            with_wrong_bytes(words[:, :15].tobytes(), chance), "<u2"
        ).reshape(-1, 15)
        words[:, -1] -= words.sum(axis=1, dtype=np.uint16) * chance.randrange(2)
        content = made.cwa_header() + words.tobytes()
    elif kind == 1:
        content = damaged(made.geneactiv(counts), chance)
    elif kind == 2:
        signals = [
            edfio.EdfSignal(counts[:: n + 1, 0] / 256, 100 / (n + 1), label=f"EMG {n}")
            for n in range(2)
        ]
        content = edfio.Edf(signals, annotations=[edfio.EdfAnnotation(1, 4, "a")]).to_bytes()
        content = with_wrong_bytes(content[:1024], chance) + content[1024:]
    else:
        log = made.gt3x_records(counts, packed=packed) + made.gt3x_records(
            counts, first=20, packed=packed
        )
        log = (
            damaged(log, chance) if kind == 3 else made.twelve_bits(counts)[: chance.randrange(999)]
        )
        made.write_gt3x(
            zipped := io.BytesIO(), [log], 40, 100, "log.bin" if kind == 3 else "activity.bin"
        )
        with zipfile.ZipFile(zipped) as old, zipfile.ZipFile(zipped := io.BytesIO(), "w") as new:
            for name in old.namelist():
                harmed = name == "info.txt" and chance.random() < 0.3
                new.writestr(name, damaged(old.read(name), chance) if harmed else old.read(name))
        content, path = zipped.getvalue(), path.with_suffix(".gt3x")
    path.write_bytes(
        content[: chance.randrange(len(content) + 1)] if chance.random() < 0.1 else content
    )
    use(read(path, label="walk"))


def fuzz_labels(path, chance, forms):
    path.write_bytes(damaged(chance.choice(LABELS), chance))
    frame = signal().with_columns(pl.col("time") + chance.choice([0, 1.7e9]))
    use(
        read(
            frame,
            labels=path,
            timezone=chance.choice([None, "Asia/Tokyo"]),
            overlap=chance.choice([None, "join"]),
        )
    )


def fuzz_table(path, chance, forms):
    path.write_bytes(damaged(chance.choice([*forms, *LABELS, *documents()[3:] * 4]), chance))
    read_table(path, target=chance.choice([None, "label", "2"]))


def fuzz_live(path, chance, forms):
    as_json = "\n".join(map(json.dumps, signal().to_dicts())).encode()
    late = b'\n0,2,walk,ann\n{"start": 1, "end": 2, "label": "sit"}\n'
    path.write_bytes(
        content := damaged(chance.choice([*forms, as_json, *documents()[:1] * 4]) + late, chance)
    )
    reader, size, windowers = LiveReader(**chance.choice(KEYWORDS)), chance.choice([50, 9999]), {}
    chunks = (content[first : first + size] for first in range(0, len(content), size))
    for arrival in [*(a for chunk in chunks for a in reader.feed(chunk)), *reader.close()]:
        if isinstance(arrival, LiveSamples):
            stream = arrival.stream
            if stream not in windowers:
                layout = Layout.for_data([stream], window=1.0)
                windowers[stream] = Windower(layout, stream.channels, stream.rate)
            assert np.isfinite(windowers[stream].push(arrival.samples).samples).all()


PARSERS = {
    "text": fuzz_text,
    "packed": fuzz_packed,
    "parquet": fuzz_parquet,
    "documents": fuzz_documents,
    "devices": fuzz_devices,
    "labels": fuzz_labels,
    "table": fuzz_table,
    "live": fuzz_live,
}


def attempt(parser, seed, path, forms):
    """One input. Gives "read" or "refused", and raises whatever else comes out."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            PARSERS[parser](path, random.Random(seed), forms)
        except InputError:
            return "refused"
    return "read"


def main():
    arguments = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    arguments.add_argument("seconds", type=float)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--parser", choices=PARSERS)
    given = arguments.parse_args()
    parsers = [given.parser] if given.parser else list(PARSERS)
    folder, forms, outcomes = Path(tempfile.mkdtemp(prefix="fuzz-reader-")), texts(), Counter()
    use(read(signal()))
    # Slowness is judged by CPU time, so that it can run beside other work.
    faulthandler.register(signals.SIGPROF, chain=True)
    path, seed, end, faults = (
        folder / "input.csv",
        given.seed,
        time.process_time() + given.seconds,
        set(),
    )
    while time.process_time() < end:
        parser = parsers[seed % len(parsers)]
        signals.setitimer(signals.ITIMER_PROF, SLOW_SECONDS)
        faulthandler.dump_traceback_later(20 * SLOW_SECONDS, exit=True)
        try:
            outcomes[parser, attempt(parser, seed, path, forms)] += 1
        except (Exception, pl.exceptions.PanicException) as error:
            outcomes[parser, "FAILED"] += 1
            frames = traceback.extract_tb(error.__traceback__)
            where = [frame for frame in frames if "driftkeep" in frame.filename][-1:] or frames[-1:]
            if (place := f"{where[0].filename}:{where[0].lineno}") not in faults:
                faults.add(place)
                kept = max(folder.glob("input.*"), key=os.path.getmtime)
                kept = kept.rename(folder / f"{parser}-{seed}{kept.suffix}")
                print(f"{kept}: {place}: {error!r}"[:400], flush=True)
        seed += 1
    faulthandler.cancel_dump_traceback_later()
    for (parser, outcome), count in sorted(outcomes.items()):
        print(f"{parser:8}{outcome:9}{count:8,}")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
