"""The European Data Format and BioSemi's variant of it, decoded by edfio."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from driftkeep.errors import InputError
from driftkeep.io.clocks.dates import MICRO, Moment, as_seconds
from driftkeep.io.files import File, parsing
from driftkeep.io.options import Options
from driftkeep.io.sheets import HEAD_ROWS, Schema, Sheet, column_names

_TIME = "time (s)"
_ROWS_AT_ONCE = 1 << 17


class EdfSheet(Sheet):
    """All signals at the times of the fastest that is used. Annotations that last are labels."""

    def __init__(self, file: File, options: Options) -> None:
        import edfio

        super().__init__(str(file), format="EDF", file=file, stated={"time_column": _TIME})
        first = file.start()
        with file.path.open("rb") as stream:
            source = file.path if stream.read(8) == first[:8] else file.read()
        with parsing(file, "EDF"), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            read = edfio.read_bdf if first[0] == 0xFF else edfio.read_edf
            self._edf = edf = read(source, header_encoding="latin-1")
            if edf.reserved.endswith("+D") and not edf.is_continuous:
                raise InputError(f"{file} is EDF+D with breaks; save each stretch as a file")
            names = column_names([_TIME, *edf.labels], len(edf.labels) + 1, self.name, Options())
            self._signals: dict[str, Any] = dict(zip(names[1:], edf.signals, strict=True))
            self.units = {name: s.physical_dimension for name, s in self._signals.items()}
            self.head = next(self._frames(names, HEAD_ROWS))[:HEAD_ROWS]
            spans = [(a.onset, a.onset + a.duration, a.text) for a in edf.annotations if a.duration]
            self.stated |= {"labels": spans} if spans else {}
            with suppress(edfio.AnonymizedDateError):
                self.began = Moment(round(as_seconds(edf.startdatetime) * MICRO), True, None)
        self.notes += dict.fromkeys(f"{file}: {warning.message}" for warning in caught)

    def batches(self, schema: Schema) -> Iterator[pl.DataFrame]:
        with parsing(self.name, "EDF"):
            yield from self._frames(list(schema), _ROWS_AT_ONCE)

    def _frames(self, names: list[str], rows: int) -> Iterator[pl.DataFrame]:
        signals = {name: self._signals[name] for name in names if name != _TIME}
        size = max(signal.samples_per_data_record for signal in signals.values())
        count, seconds = self._edf.num_data_records, self._edf.data_record_duration
        for first in range(0, count, step := rows // size + 1):
            last = min(first + step, count)
            time = np.arange(first * size, last * size) * (seconds / size)
            frame = {_TIME: time}
            for name, signal in signals.items():
                # One record more, to interpolate a slower signal up to the end.
                values = signal.get_data_slice(first * seconds, min(last + 1, count) * seconds)
                at = np.arange(len(time)) * (signal.samples_per_data_record / size)
                frame[name] = np.interp(at, np.arange(len(values)), values)
            yield pl.DataFrame(frame)
