"""Printed lines, JSON, workbooks and ARFF, rewritten as text tables for the one table reader."""

import io
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Any

from driftkeep.errors import InputError
from driftkeep.io.devices.sensor_logger import is_pushed, pushed_readings
from driftkeep.io.files import File, NoSignalError, parsing
from driftkeep.io.text.opening_lines import ASIDE
from driftkeep.io.text.printouts import RECEIVED, is_json, record_in, unwrapped
from driftkeep.io.text.records import Record, flattened, samples_in
from driftkeep.io.text.rows import RowParser, Span
from driftkeep.limits import MAX_COLUMNS, MAX_LINE_BYTES

_WORKBOOK = re.compile(
    rb"\xd0\xcf\x11\xe0|PK\x03\x04.*(\[Content_Types]|mimetype|docProps|xl/|_rels/)", re.S
)


@dataclass
class Document:
    """A file's `tables` by name, as UTF-8 with tabs."""

    format: str
    tables: dict[str, bytes]
    notes: list[str] = field(default_factory=list)


def as_document(file: File, encoding: str | None) -> Document | None:
    """None for a file that needs no rewriting."""
    first = file.start()
    if _WORKBOOK.match(first[:100]):
        with parsing(file, "a workbook"):
            return Document("a workbook", _workbook(file))
    text = first.decode(encoding := encoding or json.detect_encoding(first), "replace")
    lines = [line.strip() for line in text.splitlines() if line.strip() and not ASIDE.match(line)]
    text, lines = "\n".join(lines), [line for line in lines[:-1] if line.strip("=-*_~")]
    if not lines and is_json(text):  # One packet may be longer than `first`.
        with file.open() as stream:
            lines = stream.read(MAX_LINE_BYTES).decode(encoding, "replace").split("\n")[:-1][:2]
    later = lines[len(lines) // 2 :][-8:]
    if is_pushed(text):
        return _pushed(file, file.lines(encoding))
    if re.match(r'\W*\[\s*\{\s*"|\W*\{.*"payload"\s*:\s*\{.*"interval_ms"', text, re.S):
        with parsing(file, "JSON"):
            return _json(file, "".join(filterfalse(ASIDE.match, file.lines(encoding))))
    arff = re.search(r"(?im)^@relation", text) and "".join(file.lines(encoding))
    if arff and re.search(r"(?m)^(\{|[^%@\n]*')", arff):
        with parsing(file, "ARFF"):
            return Document("ARFF", {"": _arff(arff)})
    if 2 * sum(bool(record_in(line)) for line in later) > len(later):
        return _printed(file, file.lines(encoding), {k for line in later for k in record_in(line)})
    if 2 * sum(unwrapped(line) != line for line in later) > len(later):
        rows = filter(None, map(str.strip, file.lines(encoding)))
        return Document("printed lines", {"": "\n".join(map(unwrapped, rows)).encode()})
    return None


class _Table:
    """Rows from records, whose keys may first appear at any time."""

    def __init__(self) -> None:
        self.keys: dict[str, None] = {}
        self._body = io.BytesIO()

    def add(self, record: Record | Span) -> None:
        if isinstance(record, Span):
            self._body.write(json.dumps(record._asdict()).encode() + b"\n")
        elif record:
            self.keys.update(dict.fromkeys(record))
            if len(self.keys) > MAX_COLUMNS:
                raise InputError(f"the records name more than {MAX_COLUMNS:,} columns")
            self._body.writelines(_line(map(row.get, self.keys)) for row in samples_in(record))

    def text(self) -> bytes:
        return _line(self.keys) + self._body.getvalue()


def _line(cells: Iterable[Any]) -> bytes:
    texts = ("" if cell is None else " ".join(str(cell).split()) for cell in cells)
    quoted = ('"' + text.replace('"', '""') + '"' if '"' in text else text for text in texts)
    return "\t".join(quoted).encode(errors="replace") + b"\n"


def _left_out(file: File, count: int) -> list[str]:
    return [f"{file}: lines that name no values are left out: {count:,}"] if count else []


def _printed(file: File, lines: Iterable[str], usual: set[str]) -> Document:
    table, parser, preamble, left_out = _Table(), RowParser(), [], 0
    row: dict[str, Any] = {}
    for line in filter(None, map(str.strip, lines)):
        record = parser.parse(line)
        if isinstance(record, Span):
            table.add(record)
        elif not record or (not row and usual.isdisjoint(record)):
            preamble += [] if row else [line]
            left_out += bool(row)
        elif row.keys().isdisjoint(record.keys() - {RECEIVED}):
            row |= {key: record[key] for key in record if key not in row}  # A line for each sensor.
        else:
            table.add(row)
            row = dict(record)
    table.add(row)
    text = _line([" ".join(preamble)[:1000]]) + table.text()
    return Document("printed lines", {"": text}, _left_out(file, left_out))


def _pushed(file: File, lines: Iterable[str]) -> Document:
    """Sensor Logger's messages, as the folder that it exports for each recording."""
    tables, left_out, latest = defaultdict[str, _Table](_Table), 0, dict[str, _Table]()
    for line in filter(str.strip, lines):
        with suppress(ValueError, RecursionError):
            if is_pushed(line):
                device, session, readings = pushed_readings(json.loads(line.lstrip("\ufeff")))
                for sensor, reading in readings:
                    table = latest[device + sensor] = tables[f"{device}/{session}/{sensor}"]
                    table.add({**reading, "seconds_elapsed": None, "subject": device})
                continue
        if isinstance(span := RowParser().parse(line), Span):
            for key, table in latest.items():
                table.add(span if key.startswith(str(span.subject or "")) else {})
        else:
            left_out += 1
    if not tables:
        raise NoSignalError(f"{file} holds messages of Sensor Logger, but none with motion")
    texts = {name: table.text() for name, table in tables.items()}
    return Document("pushed JSON", texts, _left_out(file, left_out))


def _json(file: File, text: str) -> Document:
    tables = defaultdict[str, _Table](_Table)

    def sort(record: dict[str, Any]) -> dict[str, Any] | None:
        """Sensor Logger's records are taken as they are parsed, which spares most of the memory."""
        if "sensor" in record and ("seconds_elapsed" in record or record["sensor"] == "Metadata"):
            tables[str(record.pop("sensor"))].add(record)
            return None
        return record

    content = json.loads(text.lstrip("\ufeff"), object_hook=sort, parse_float=str)
    if isinstance(content, list) and is_pushed(json.dumps(content[0])):
        return _pushed(file, map(json.dumps, content))
    for record in content if isinstance(content, list) else _edge_impulse(file, content["payload"]):
        if record:
            tables[""].add(flattened(record))
    return Document("JSON", {name: table.text() for name, table in tables.items()})


def _edge_impulse(file: File, payload: Record) -> Iterator[Record]:
    """Its label is the file's name up to the first full stop."""
    names = [f"{sensor['name']} ({sensor.get('units')})" for sensor in payload["sensors"]]
    label, interval = file.stem.partition(".")[0], float(payload["interval_ms"])
    for number, values in enumerate(payload["values"]):
        cells = zip(names, values if isinstance(values, list) else [values], strict=True)
        yield {"time (ms)": number * interval, **dict(cells), "label": label}


def _workbook(file: File) -> dict[str, bytes]:
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
    tables = {}
    for name in book.sheet_names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        file.check_size(8 * sheet.height * sheet.width)
        if sheet.height:
            tables[name] = b"".join(_line(map(_shown, row)) for row in sheet.iter_rows())
    return tables


def _shown(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _arff(text: str) -> bytes:
    """Sparse or quoted rows. Plain ones are comma-separated text, and are read as that."""
    import arff

    content = arff.loads(re.sub(r"(?im)^(@attribute\s.*\s)date\b.*", r"\1string", text))
    rows: Sequence[Sequence[Any]] = [[name for name, _ in content["attributes"]], *content["data"]]
    return b"".join(_line(map(_shown, row)) for row in rows)
