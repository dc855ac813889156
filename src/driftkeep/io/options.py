"""The keywords that override the reader's guesses."""

import codecs
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any

from driftkeep.errors import InputError
from driftkeep.io.clocks.dates import zone_named
from driftkeep.io.columns.names import SENSOR_KINDS, UNITS, unit_named

OR_A_TABLE = "If its rows are features and not samples, learn it with --target COLUMN"

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass
class Options:
    """Each is None where the reader should guess. docs/data.md says what they mean."""

    labels: Any = None
    label: str | None = None
    label_from: str | None = None
    tier: Sequence[str] | None = None
    overlap: str | None = None
    ignore_labels: bool = False
    subject: Any = None
    subject_from: str | None = None
    rate: float | None = None
    time_column: str | None = None
    label_column: str | None = None
    subject_column: str | None = None
    recording_column: str | None = None
    columns: Sequence[str] | None = None
    channels: Sequence[str] | None = None
    sensor: str | None = None
    platform: str | None = None
    time_unit: str | None = None
    acc_unit: str | None = None
    gyro_unit: str | None = None
    gravity: bool | None = None
    date_order: str | None = None
    timezone: str | None = None
    separator: str | None = None
    decimal: str | None = None
    skip_lines: int | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        self.columns, self.channels = _listed(self.columns), _listed(self.channels)
        self.time_unit = _unit("--time-unit", self.time_unit, "time")
        self.acc_unit = _unit("--acc-unit", self.acc_unit, "acc")
        self.gyro_unit = _unit("--gyro-unit", self.gyro_unit, "gyro")
        self.separator = _SEPARATORS.get(self.separator or "", self.separator)
        _check_choice("--subject-from", self.subject_from, ("folder", "file"))
        _check_choice("--label-from", self.label_from, ("folder", "file"))
        self.tier, self.platform = _listed(self.tier), self.platform and self.platform.lower()
        _check_choice("--overlap", self.overlap, ("first", "join"))
        _check_choice("--platform", self.platform, ("ios", "android"))
        _check_choice("--sensor", self.sensor, SENSOR_KINDS)
        _check_choice("--date-order", self.date_order, ("dmy", "mdy"))
        _check_choice("--decimal", self.decimal, (".", ","))
        _check_choice("--separator", self.separator, tuple(",;|: \t"))
        if self.rate is not None and not 1e-6 < self.rate < 1e7:
            raise InputError(f"--rate must be a positive number of Hz, not {self.rate}")
        if self.skip_lines is not None and self.skip_lines < 0:
            raise InputError("--skip-lines can't be negative")
        if sum(way is not None for way in (self.label, self.labels, self.label_from)) > 1:
            raise InputError("give only one of --label, --labels and --label-from")
        if self.subject is not None and self.subject_from is not None:
            raise InputError("give either --subject or --subject-from, not both")
        if self.timezone is not None and self.zone is None:
            raise InputError(f"--timezone {self.timezone} is not like Europe/Berlin or +02:00")
        if self.encoding is not None:
            try:
                self.encoding = codecs.lookup(self.encoding).name
                "".encode(self.encoding)
            except (LookupError, ValueError):
                raise InputError(f"--encoding {self.encoding} is not a text encoding") from None

    @property
    def zone(self) -> tzinfo | None:
        """The zone of date-times that name none."""
        return zone_named(self.timezone) if self.timezone else None

    @property
    def reads_label_column(self) -> bool:
        """Whether labels come from the signal's own table."""
        others = (self.label, self.label_from, self.labels_table)
        return not self.ignore_labels and all(way is None for way in others)

    @property
    def labels_table(self) -> Any:
        """`labels`, if they are a table of intervals and not one label for each clip."""
        return None if is_list(self.labels) else self.labels

    def filled(self, stated: Mapping[str, Any]) -> "Options":
        """With what a file says of itself, wherever the user said nothing."""
        unsaid = {k: v for k, v in stated.items() if k != "labels" and getattr(self, k) is None}
        return replace(self, **unsaid) if unsaid else self


def is_list(values: Any) -> bool:
    """Whether `values` are single labels or names in a row."""
    if isinstance(values, list | tuple):
        return bool(values) and not isinstance(values[0], list | tuple | Mapping)
    return len(getattr(values, "shape", ())) == 1 and not getattr(values.dtype, "names", None)


def _listed(names: Sequence[str] | None) -> Sequence[str] | None:
    listed = names.split(",") if isinstance(names, str) else names
    return None if listed is None else [str(name).strip() for name in listed]


def _unit(flag: str, text: str | None, quantity: str) -> str | None:
    unit = text and (unit_named(text) or text)
    _check_choice(flag, unit, UNITS[quantity])
    return unit


def _check_choice(flag: str, value: str | None, choices: Collection[str]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{flag} must be one of {', '.join(map(repr, choices))}, not {value!r}")
