"""What the export of each tool says of itself. It is believed before any guess from the signal."""

import re
from contextlib import suppress
from datetime import UTC

import numpy as np
import polars as pl

from driftkeep.errors import InputError
from driftkeep.io.clocks.dates import MICRO, Moment
from driftkeep.io.devices.sensor_logger import NO_PLATFORM, SENSORS
from driftkeep.io.files import File, NoSignalError
from driftkeep.io.options import Options
from driftkeep.io.sheets import Sheet
from driftkeep.io.text.sheet import text_sheet


def describe(sheet: Sheet, options: Options) -> None:
    """Add to `sheet` what its tool is known to mean by it."""
    if not sheet.file:
        return
    columns = {column.lower(): column for column in sheet.head.columns}
    if {"time", "seconds_elapsed"} <= columns.keys():
        _sensor_logger(sheet, sheet.file, options)
    elif "loggingtime(txt)" in columns:
        # SensorLog's activity(txt) is the phone's own guess, and label(N) is the owner's.
        sheet.stated["label_column"] = columns.get("label(n)", "-")
    elif "sampletimefine" in columns:
        _xsens(sheet, sheet.head[columns["sampletimefine"]])
    elif "actigraph" in sheet.preamble.lower():
        _actigraph(sheet, options)
    elif events := sheet.file.beside("meta/time.csv") or sheet.file.beside("Metadata Time.csv"):
        with suppress(InputError):
            _phyphox(
                sheet, text_sheet(events, Options(separator="\t" if events.format else None)).head
            )


def _table(file: File | None) -> pl.DataFrame:
    with suppress(pl.exceptions.PolarsError):
        if file:
            separator = "\t" if file.format else ","
            return pl.read_csv(
                file.read(), separator=separator, infer_schema=False, encoding="utf8-lossy"
            )
    return pl.DataFrame()


def _sensor_logger(sheet: Sheet, file: File, options: Options) -> None:
    words = file.name.words
    if "uncalibrated" not in words and {"x", "y", "z"} <= set(sheet.head.columns):
        name = "".join(words)
        kind, unit = next((v for k, v in SENSORS.items() if k.lower() in name), (None, ""))
        sheet.stated["sensor"], sheet.units = kind, dict.fromkeys("xyz", unit)
    sheet.units |= {f"rotationRate{axis}": "rad/s" for axis in "XYZ"}
    about = _table(file.beside("Metadata.csv"))[:1].to_dicts()
    said = {key: str(value).lower() for row in about for key, value in row.items()}
    unchanged = said.get("standardisation") != "true"
    if said.get("platform") == "ios" and unchanged:
        sheet.stated["platform"] = "ios"
    elif file.format == "pushed JSON" and not (
        options.platform or file.beside("TotalAcceleration.csv")
    ):
        sheet.notes.append(NO_PLATFORM)
    if "headphone" in words:
        # Its gravity is always in m/s2, so that can't show the unit of its acceleration.
        sheet.worn_at = ("head",)
        sheet.units |= {f"acceleration{a}": "g" if unchanged else "m/s2" for a in "XYZ" if about}
    annotations = _table(file.beside("Annotation.csv"))
    if len(annotations) and {"time", "text"} <= set(annotations.columns):
        sheet.stated["labels"] = annotations.select("time", label="text")


def _xsens(sheet: Sheet, stamps: pl.Series) -> None:
    """The MT series counts at 10 kHz. The DOT counts microseconds, so its steps are far longer."""
    steps = np.diff(stamps.cast(pl.Float64, strict=False).drop_nulls().to_numpy())
    if len(steps) and 1 < np.median(steps) <= 1000:
        sheet.ticks = 1e4


def _actigraph(sheet: Sheet, options: Options) -> None:
    epoch = re.search(r"(?i)epoch period.*?(\d\d):(\d\d):(\d\d)", sheet.preamble)
    seconds = int(epoch[1]) * 3600 + int(epoch[2]) * 60 + int(epoch[3]) if epoch else 0
    sheet.holds = not seconds
    if seconds and not options.channels:
        raise NoSignalError(
            f"{sheet.name} holds ActiGraph's counts for epochs of {seconds} s, and no samples; "
            "give the .gt3x file or a raw export, or name the counts with --channels"
        )
    sheet.stated |= {"rate": 1 / seconds} if seconds else {"gravity": True}


def _phyphox(sheet: Sheet, events: pl.DataFrame) -> None:
    """Its clock stands still in a pause, and a list of events gives the true time of each start."""
    if {"event", "experiment time", "system time"} <= set(events.columns):
        starts = events.filter(pl.col("event").cast(str) == "START")
        times = (
            starts.select("experiment time", "system time")
            .cast(pl.Float64, strict=False)
            .to_numpy()
        )
        if len(times) and np.isfinite(times).all():
            zeros = times[:, 1] - times[:, 0]
            sheet.began = Moment(round(zeros[0] * MICRO), True, UTC)
            sheet.pauses = np.c_[times[1:, 0], np.diff(zeros)]
