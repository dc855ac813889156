"""Lines that a program printed, such as `AcX = 12 | AcY = 3`, and the values that they name."""

import json
import re
from collections import Counter
from contextlib import suppress

from driftkeep.io.columns.names import NAMING_ROLES, WORN_AT, parse_name, role_rank, unit_named
from driftkeep.io.text.records import Record, flattened
from driftkeep.limits import MAX_COLUMNS

RECEIVED = "received"
_INITIALS = {"A": "acc", "G": "gyro", "M": "mag"}
_STAMP = re.compile(r"(?:(\d[\d:.]{7,15}) -?> |\[(\d[-\d:./ T]{7,30})\] ?)")
_WRAPPED = re.compile(r'\(([^()]*)\)|\[([^\[\]]*)\]|"([^",;\t]*[,;\t][^"]*)"[,;]*')
_PAIR = re.compile(
    r"""(?:\b(?P<word>[A-Za-z]{3,20}|[AGM]):?\ +)? \b(?P<key>[A-Za-z]\w{0,40})\ ?[:=]\s{0,9}["']?
    (?: (?P<number>(?:\d{4}-\d\d-\d\d[T\ ]|[-+])?(?:[\d.][\d.,:eE+-]{0,40})?\d(?:Z\b)?)
        (?P<tail>[^\s,;|=:]{0,40}(?![\w=:]))?
      | (?P<words>[^\W\d][^,;|\t=:]{0,80}?)
        (?= [,;|\t] | $ | \ +(?:(?i:acc|gyr|mag|rot)[a-z]{0,17}\ )?[A-Za-z]\w{0,40}\ ?[:=] ) )""",
    re.VERBOSE,
)
_NUMBER = r"([-+]?\d{1,9}(?:\.\d{1,20})?(?:[eE][-+]?\d{1,3})?)"
_NAME = r"\b([A-Za-z]{3,20}) ?(?:\(([^()]{1,12})\) ?)?"
_VECTOR = re.compile(
    rf"{_NAME}(?:[:=]\s{{0,9}}[(\[]?|\[)\s{{0,9}}{_NUMBER}[,\s]{{1,9}}{_NUMBER}[,\s]{{1,9}}{_NUMBER}\b"
)
_BOXED = re.compile(rf"{_NAME}\[\s{{0,9}}{_NUMBER}\s{{0,9}}]")
_RANGE = re.compile(r"(\d[\d:.]{0,12})[-–](\d[\d:.]{0,12}?)[:,]?\s+([^\W\d].*)")


def unwrapped(line: str) -> str:
    """Without brackets or quotes round the whole row, and with a terminal's stamp as a cell."""
    if interval := _RANGE.fullmatch(line):  # as a person types a label
        return "\t".join(interval.groups())
    stamp = _STAMP.match(line)
    row = line[stamp.end() :] if stamp else line
    if wrapped := _WRAPPED.fullmatch(row):
        row = wrapped[wrapped.lastindex or 0]
    if not stamp or record_in(line):
        return line if stamp else row
    return (stamp[1] or stamp[2]) + next((mark for mark in "\t;,|" if mark in row), " ") + row


def record_in(line: str) -> Record:
    """The values that a line names, as JSON or as pairs. Empty if it names none."""
    if is_json(line):
        with suppress(ValueError, RecursionError):
            if len(flat := flattened(json.loads(line, parse_float=str))) <= MAX_COLUMNS:
                return flat
        return {}
    if "=" not in line and ":" not in line and "[" not in line:
        return {}
    line = _BOXED.sub(r"\1=\3", _VECTOR.sub(_as_pairs, line))
    if len(pairs := _PAIR.findall(line)) < 2:
        return {}
    # A table may have such pairs in a cell, but then it has numbers outside them.
    stamp = _STAMP.match(line)
    if re.search(r"(?<![\w^])\d", _PAIR.sub("", line[stamp.end() if stamp else 0 :])):
        return {}
    record, sensor = {RECEIVED: stamp[1] or stamp[2]} if stamp else {}, ""
    met: Counter[str] = Counter()
    last = line.rsplit(maxsplit=1)[-1][:20]
    unit = f" ({last})" if len(pairs) == 3 and last[0].isalpha() and unit_named(last) else ""
    for word, key, number, tail, words in pairs:
        # What follows a number is its unit, but in a name such as 1a it tells two apart.
        value = (number + tail if tail and _names_rows(key) else number or words).rstrip("\"' ")
        word = _INITIALS.get(word, word)
        sensor = word if parse_name(word).kind or word.lower() in WORN_AT else sensor
        key = f"{sensor} {key}{unit}".strip() if key in tuple("xyzXYZ") else key
        met[key] += 1
        record[key if met[key] == 1 else f"{met[key]} {key}"] = value
    return record


def _names_rows(key: str) -> bool:
    return any(role_rank(parse_name(key), role) for role in NAMING_ROLES)


def _as_pairs(vector: re.Match[str]) -> str:
    sensor, unit, *values = vector.groups()
    if not parse_name(sensor).kind:
        return vector[0]
    if unit := unit and unit_named(unit):
        keys = [f"{sensor}_{axis}_{unit.replace('/', 'per')}" for axis in "xyz"]
    else:
        keys = [f"{sensor} x", "y", "z"]
    return " ".join(map("{}={}".format, keys, values))


def is_json(line: str) -> bool:
    """Whether a line looks like a JSON object."""
    return line.lstrip().startswith("{")
