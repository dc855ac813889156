"""Finds the table in the first lines of a text file, and how it is written."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from driftkeep.errors import InputError
from driftkeep.io.clocks.dates import looks_like_moment
from driftkeep.io.columns.names import unit_named
from driftkeep.io.files import NoSignalError
from driftkeep.io.options import Options
from driftkeep.io.text.opening_lines import opening_lines
from driftkeep.limits import MAX_COLUMNS

MISSING = (
    *("", "na", "n/a", "nan", "-nan", "null", "none", "nil", "missing", "?", ".", "-", "--", "\\n"),
    *("#n/a", "#div/0!", "#value!", "#num!", "#ref!"),
)
"""How a missing number is written, in lower case."""
GROUPED = {
    ".": r"^[+-]?[1-9]\d{0,2}(?:[, '’\u00a0\u202f]\d{3})+(?:\.\d*)?$",
    ",": r"^[+-]?[1-9]\d{0,2}(?:[. '’\u00a0\u202f]\d{3})+(?:,\d*)?$",
}
"""A number with its thousands set apart, for each decimal mark."""
ACCOUNTED = r"^(?:\((\d[\d.,]*)\)|(\d[\d.,]*)-)$"
"""A negative number as accountants write it."""

_NUMBER = re.compile(r"[+\-−]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+\-−]?\d+)?|inf|Inf|∞)", re.A)
_GROUPED = {mark: re.compile(pattern) for mark, pattern in GROUPED.items()}
_ANY_GROUPED = re.compile("|".join(GROUPED.values()))
_COMMENT = re.compile(r"^\s*(#+|%|//|;(?=[^;]*$))\s*((headers|columns|fields)[:,]\s*)?", re.I)
_ARFF_NAME = re.compile(r"""(?im)^@attribute\s+('[^']*'|"[^"]*"|\S+)""")
_GLANCED_AT, _TAIL = 16, 12
_BLANK, _TEXT, _VALUE = range(3)

Row = list[str]


@dataclass(frozen=True)
class Dialect:
    """How a text table is written. A `separator` of " " stands for any run of spaces and tabs."""

    separator: str
    header: Row | None
    units: Row | None
    first_line: int
    """The number of lines above the first row of data."""
    preamble: str
    decimals: tuple[str, ...]
    """Each column's decimal mark."""
    grouped: bool
    """Whether points set thousands apart, which a plain parser would take for decimals."""
    terminated: bool
    """Whether each row ends with a semicolon that is not the separator."""

    def split(self, line: str) -> Row:
        """The cells of a line."""
        return _split(line.rstrip("; \r") if self.terminated else line, self.separator)


def sniff(lines: Sequence[str], name: str, options: Options) -> Dialect:
    """The dialect of the table that `lines` begin."""
    numbers, texts = opening_lines(lines, options.skip_lines or 0, name)
    tail = texts[len(texts) // 2 :][-_TAIL:]
    separator = options.separator or _best_separator(tail)
    terminated = separator != ";" and all(line.rstrip().endswith(";") for line in tail)

    def split(some: Sequence[str]) -> list[Row]:
        rows = [_split(text.rstrip("; ") if terminated else text, separator) for text in some]
        if max(map(len, rows), default=0) > MAX_COLUMNS:
            raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns")
        return rows

    # Most files show all that matters in a few rows at each end.
    last_rows, rows = split(tail), split(texts[:_GLANCED_AT])
    numeric = _value_columns(last_rows)
    first = _first_data_row(rows, last_rows, numeric)
    commas = _may_have_commas(texts[first or 0 :], separator)
    if first is None or first > _GLANCED_AT // 2 or commas:
        rows, last_rows = split(texts), []
        numeric = _value_columns(rows[len(rows) // 2 :][-40:])
        first = _first_data_row(rows, rows, numeric)
    if first is None:
        raise NoSignalError(
            f"{name} holds no table with rows of numbers; if it should, give --separator "
            "or --skip-lines"
        )
    above = [_split(_COMMENT.sub("", text), separator) for text in texts[:first]]
    at, header, units = _find_header(above, numeric or range(len(rows[-1])))
    # A typing slip in the first rows must not turn them into a preamble.
    while at is not None and first > at + 1 and _count(rows[first - 1], numeric, _VALUE):
        first -= 1
    if at is None and first == 0 and len(rows[0]) < min(map(len, rows[1:]), default=0):
        first = 1  # A capture of a serial port starts in the middle of a line.
    if declared := _ARFF_NAME.findall("\n".join(texts[:first])):
        header = [attribute.strip("'\"") for attribute in declared]
    body = rows[first:] + last_rows
    if header and not options.columns:
        header = _fitted(header, rows[first:], f"{name}, line {numbers[first] + 1}")
    width = max(len(header or ()), sorted(map(len, body))[len(body) * 3 // 4])
    decimals = _decimal_marks(body if commas else [], width, separator, options.decimal)
    grouped = "," in decimals and _has_grouping_points(body, decimals)
    preamble = "\n".join(lines[: numbers[first if at is None else at]])
    return Dialect(
        separator, header, units, numbers[first], preamble, decimals, grouped, terminated
    )


def _may_have_commas(texts: Sequence[str], separator: str) -> bool:
    """Whether anything hints that a comma is the decimal mark."""
    text = "\n".join(texts)
    in_cells = "," in text and (separator != "," or '"' in text)
    return in_cells or (separator != "," and bool(re.search(r"\.\d{3}\.", text)))


def is_number(cell: str) -> bool:
    """Whether `cell` is a number with either decimal mark."""
    return bool(_NUMBER.fullmatch(cell) or _ANY_GROUPED.match(cell))


def _split(line: str, separator: str) -> Row:
    if separator == " ":
        line = " ".join(line.split())
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    try:
        cells = next(csv.reader([line.strip("\r")], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        cells = [line]
    return [cell.strip() for cell in cells]


def _kind(cell: str) -> int:
    return _VALUE if _NUMBER.fullmatch(cell) else _kind_of_text(cell[:100])


@lru_cache(maxsize=4096)
def _kind_of_text(cell: str) -> int:
    if cell.lower() in MISSING:
        return _BLANK
    is_value = is_number(cell) or re.match(ACCOUNTED, cell) or looks_like_moment(cell)
    return _VALUE if is_value else _TEXT


def _best_separator(lines: Sequence[str]) -> str:
    """The separator that leaves the fewest characters outside numbers and dates."""
    text = "".join(lines)
    present = [separator for separator in ",;\t| " if separator in text]
    if re.search(r'[,;\t]"', text):
        present = [separator for separator in present if separator != " "]
    if present in ([","], [";"], ["\t"]):
        return present[0]

    def unexplained(separator: str) -> float:
        rows = [_split(line.rstrip("; "), separator)[:200] for line in lines]
        cells = [cell[:100] for row in rows for cell in row]
        share = sum(len(c) for c in cells if _kind(c) == _TEXT) / (sum(map(len, cells)) or 1)
        # Spaces also stand inside labels, so they must explain clearly more.
        return share + 0.3 * (1 - share) * (separator == " ")

    def fewest_cells(separator: str) -> int:
        return min(len(_split(line, separator)) for line in lines)

    best = min([",", *present], key=unexplained)
    return best if unexplained(best) < 1 else max(",;\t|", key=fewest_cells)


def _value_columns(rows: Sequence[Row]) -> list[int]:
    """The columns that hold mostly numbers or times."""
    columns = []
    for column in range(max(map(len, rows))):
        kinds = [_kind(row[column]) for row in rows if column < len(row)]
        if kinds.count(_VALUE) >= max(1, kinds.count(_TEXT)):
            columns.append(column)
    return columns


def _count(row: Row, columns: Iterable[int], kind: int) -> int:
    return sum(column < len(row) and _kind(row[column]) == kind for column in columns)


def _first_data_row(
    rows: Sequence[Row], last_rows: Sequence[Row], numeric: Sequence[int]
) -> int | None:
    if not numeric:
        return _first_row_of_words(rows, len(last_rows[-1]))
    counts = sorted(_count(row, numeric, _VALUE) for row in last_rows[-5:])
    usual = counts[len(counts) // 2]
    commented = bool(_COMMENT.match(last_rows[len(last_rows) // 2][0]))

    def is_data(row: Row) -> bool:
        values = _count(row, numeric, _VALUE)
        is_comment = _COMMENT.match(row[0]) and not commented and 0 in numeric
        return values > _count(row, numeric, _TEXT) and 3 * values >= usual and not is_comment

    for index, row in enumerate(rows):
        if not is_data(row) or (index == 0 and _is_numbering(row, rows[1:])):
            continue
        under_header = index and _is_header(rows[index - 1], numeric)
        whole = len(row) > numeric[len(numeric) * 3 // 4 - 1]
        if whole and (under_header or all(map(is_data, rows[index + 1 : index + 4]))):
            return _with_rows_of_gaps(rows, index, numeric)
    return None


def _is_numbering(row: Row, below: Sequence[Row]) -> bool:
    """Whether numbers name the columns, as 0, 1, 2, 3 do, or years beside `label`."""
    if _kind(row[-1]) == _TEXT and any(other[-1] == row[-1] for other in below):
        return False  # The word is a class, as y is beside n.
    numbers = [int(cell) for cell in row if re.fullmatch(r"[0-9]{1,6}", cell)]
    if len(numbers) > 3 and numbers == list(range(len(numbers))):
        return True
    named = any(cell.lower() in ("id", "label", "class", "target", "y") for cell in row)
    return named and len(numbers) > max(1, len(row) - 4) and numbers == sorted(set(numbers))


def _with_rows_of_gaps(rows: Sequence[Row], first: int, numeric: Sequence[int]) -> int:
    """Rows under a header are data even if their numbers are missing."""
    for above in reversed(range(first)):
        if _count(rows[above], numeric, _TEXT):
            return above + 1 if _is_header(rows[above], numeric) else first
    return first


def _first_row_of_words(rows: Sequence[Row], width: int) -> int | None:
    """In a table without numbers, the row under the first that is as wide as the last."""
    under = (index + 1 for index, row in enumerate(rows[:-1]) if len(row) == width > 1)
    return next(under, None)


def _fitted(header: Row, body: Sequence[Row], where: str) -> Row:
    """The header with a place for row numbers, if it left them out. It may miss no other number."""
    longer = [row for row in body if any(map(is_number, row[len(header) :]))]
    numbers = [row[0] for row in body[:20]]
    if (
        numbers == [str(n + 1) for n in range(len(numbers))]
        and len(body[0]) == len(header) + 1 > 2
        and body[0][-1]
    ):
        return ["", *header]
    if 2 * len(longer) > len(body):
        raise InputError(
            f"{where} has {len(longer[0])} cells under a header of {len(header)}; if commas mark "
            "both decimals and cells, export it again with semicolons; else give --columns"
        )
    return header


def _is_header(row: Row, numeric: Sequence[int]) -> bool:
    named = sum(c < len(row) and any(map(str.isalnum, row[c])) for c in numeric)
    named += named and not row[0] and 0 in numeric  # Row numbers have no name.
    return 2 * named > len(numeric) and len(row) > numeric[len(numeric) * 3 // 4 - 1]


def _find_header(
    above: Sequence[Row], numeric: Sequence[int]
) -> tuple[int | None, Row | None, Row | None]:
    """Which of the rows above the data is the header, its names, and any row of units under it."""
    candidates = [n for n in range(len(above))[-6:] if _is_header(above[n], numeric)]
    wordy = [
        n
        for n in candidates
        if _count(above[n], numeric, _TEXT) > _count(above[n], numeric, _VALUE)
    ]
    named = [n for n in wordy if _count(above[n], numeric, _TEXT) > 1] or wordy or candidates[:1]
    if not named:
        too_short = above and len(above[-1]) == _count(above[-1], range(len(above[-1])), _TEXT) > 2
        return (len(above) - 1, above[-1], None) if too_short else (None, None, None)
    last, units = above[named[-1]], None
    if len(named) > 1 and sum(unit_named(cell) is not None for cell in last) >= min(2, len(last)):
        units = above[named.pop()]
    at = next((n for n in reversed(named) if len(set(above[n]) - {""}) > 1), named[-1])
    return at, _with_groups(above[at], above[at - 1] if at else []), units


def _with_groups(header: Row, groups: Row) -> Row:
    """Names that come twice, as x does under two sensors, led by the merged cell above each."""
    counts = Counter(filter(None, header))
    if len(groups) != len(header) or not any(groups[1:]):
        return header
    filled: Iterable[str] = accumulate(groups, lambda left, cell: cell or left)
    return [f"{g} {n}" if counts[n] > 1 else n for g, n in zip(filled, header, strict=True)]


def _decimal_marks(
    rows: Sequence[Row], width: int, separator: str, given: str | None
) -> tuple[str, ...]:
    """Each column's own mark where its numbers show it, else that of the rest of the file."""
    if given:
        return (given,) * width
    shown = [_mark_shown(row[n] for row in rows if n < len(row)) for n in range(width)]
    has_commas = "." not in shown and any(
        "," in cell and is_number(cell) for row in rows for cell in row
    )
    usual = "," if "," in shown or (has_commas and separator != ",") else "."
    return tuple(mark or usual for mark in shown)


def _has_grouping_points(rows: Sequence[Row], decimals: Sequence[str]) -> bool:
    cells = (cell for row in rows for cell, mark in zip(row, decimals, strict=False) if mark == ",")
    return any(map(_GROUPED[","].match, cells))


def _mark_shown(cells: Iterable[str]) -> str | None:
    for cell in cells:
        if ("." not in cell and "," not in cell) or not is_number(cell):
            continue
        marks = re.findall(r"[.,]", cell)
        other = "," if marks[-1] == "." else "."
        if not _GROUPED[other].match(cell):
            return marks[-1]
        if len(marks) > 1:
            return other
    return None
