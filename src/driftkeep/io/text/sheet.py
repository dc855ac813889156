"""Text tables, read in blocks of whole lines."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import polars as pl

from driftkeep.errors import InputError
from driftkeep.io.files import WESTERN, File, NoSignalError
from driftkeep.io.options import Options
from driftkeep.io.sheets import (
    HEAD_ROWS,
    Schema,
    Sheet,
    column_names,
    polars_errors,
)
from driftkeep.io.text.dialect import Dialect, is_number, sniff
from driftkeep.io.text.opening_lines import ASIDE
from driftkeep.io.text.rows import RowParser, Span
from driftkeep.limits import MAX_LINE_BYTES

_HEAD_BYTES = 1 << 18
_BLOCK_BYTES = 1 << 23
_BEYOND = " beyond the last column"
_TOTAL = re.compile(rb'(?i)"?(grand )?(totals?|sum):?"?[,;\t]')
_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}


def text_sheet(file: File, options: Options) -> "TextSheet":
    """The table in a text file."""
    encoding = options.encoding or json.detect_encoding(file.start())
    head = b""
    for block in _blocks(file, encoding, _HEAD_BYTES):
        head += block
        if head.count(b"\n") > 150 + (options.skip_lines or 0) or len(head) > 4 * MAX_LINE_BYTES:
            break
    return TextSheet(str(file), head, options, file, encoding)


def _blocks(file: File, encoding: str, size: int) -> Iterator[bytes]:
    """The file as UTF-8 without NUL padding, in blocks of whole lines that end in a line feed."""
    decoder = codecs.getincrementaldecoder(encoding)(WESTERN)
    with file.open() as stream:
        rest = b""
        while block := stream.read(size):
            block += stream.readline(MAX_LINE_BYTES)
            if encoding != "utf-8" or not block.isascii():
                block = decoder.decode(block).encode(errors="replace")
            block = (rest + block).replace(b"\0", b"")
            if block.count(b"\r", 0, 1 << 16) > block.count(b"\n", 0, 1 << 16) + 1:
                block = re.sub(rb"\r+\n?", b"\n", block)
            end = block.rfind(b"\n") + 1
            rest = block[end:]
            strides = range(0, len(block) - MAX_LINE_BYTES, MAX_LINE_BYTES // 2)
            if any(block.find(b"\n", at, at + MAX_LINE_BYTES) < 0 for at in strides):
                raise InputError(f"{file} has a line longer than {MAX_LINE_BYTES:,} bytes")
            if end:
                yield block[:end]
        if rest:
            yield rest.replace(b"\r", b"\n") + b"\n"


class TextSheet(Sheet):
    """A table in text that begins with the lines `head`. A live stream has no `file`."""

    def __init__(
        self, name: str, head: bytes, options: Options, file: File | None = None, encoding: str = ""
    ) -> None:
        lines = head.decode(errors="replace").split("\n")
        self.dialect = dialect = sniff(lines, name, options)
        self._columns = column_names(dialect.header, len(dialect.decimals), name, options)
        self._encoding = encoding
        words = re.findall(r"\w+", " ".join(dialect.header or ())[:60])
        again = "|" + "[[:^alnum:]]*".join(words) if any(map(str.isalpha, "".join(words))) else ""
        self._asides = rf"^\W*?(?:{ASIDE.pattern}{again})"
        super().__init__(
            name,
            has_header=bool(dialect.header or options.columns),
            preamble=dialect.preamble,
            units=dict(zip(self._columns, dialect.units or (), strict=False)),
            format=_described(dialect),
            file=file,
            first_row=dialect.first_line + 1,
            decimals=dict(zip(self._columns, dialect.decimals, strict=True)),
        )
        rows = self._first_rows(lines[dialect.first_line :][:HEAD_ROWS])
        self.head = self.typed(rows, share=0.7 if len(rows) < 40 else 0.9)
        if not self.head.height:
            raise NoSignalError(f"{name} has no rows")

    def _first_rows(self, lines: list[str]) -> pl.DataFrame:
        """Without asides, and already as numbers where all of them are plain."""
        body = self._tidied("\n".join(lines).rstrip("\r\n").encode() + b"\n")
        schema: Schema = dict.fromkeys(self._columns)
        first = zip(self._columns, self.dialect.split(lines[0]), strict=False)
        numbers = {column: pl.Float64 for column, cell in first if is_number(cell)}
        if numbers and "," not in self.dialect.decimals:
            with suppress(pl.exceptions.PolarsError):
                rows = self._read(body, {**schema, **numbers})
                if not all(rows[column].has_nulls() for column in numbers):
                    return rows
        body, _ = self._without_asides(body, self.parser(), self._asides + r'|^\{"')
        texts = self._parse(body, schema, self.dialect.first_line)
        return texts.filter(pl.any_horizontal(pl.all().is_not_null()))

    def parser(self, clock: str | None = None) -> RowParser:
        return RowParser(self.dialect, self._columns, clock)

    def where(self, row: int) -> str:
        return f"{self.name}, line {row}"

    def batches(self, schema: Schema) -> Iterator[pl.DataFrame]:
        return (b for b in self._parts(schema, None, self._asides) if not isinstance(b, Span))

    def stream(self, schema: Schema, clock: str | None) -> Iterator[pl.DataFrame | Span]:
        cell, cut = f"[^{self.dialect.separator}]*", f"[{self.dialect.separator}]"
        kinds = self.head.dtypes
        third = cell if len(kinds) != 3 else r"\s*\pL" + cell
        fourth = (
            rf"({cut}[^.{self.dialect.separator}]*)?"
            if len(kinds) > 4
            else rf"({cut}\s*\pL{cell})?"
        )
        short = rf"|^{cell}{cut}{cell}{cut}{third}{fourth}{cut}*\s*$"
        possible = len(kinds) not in (3, 4) or kinds[2].is_numeric()
        return self._parts(schema, clock, self._asides + r"|^\{" + short * possible)

    def _parts(self, schema: Schema, clock: str | None, odd: str) -> Iterator[pl.DataFrame | Span]:
        """A row for each line, of nulls if it is not data. Lines that match `odd` may be none."""
        assert self.file
        line, parser = 0, self.parser(clock)
        last = max(schema, key=lambda column: (bool(schema[column]), self._columns.index(column)))
        for block in _blocks(self.file, self._encoding, _BLOCK_BYTES):
            if line < self.dialect.first_line:
                *above, block = block.split(b"\n", self.dialect.first_line - line)
                line += len(above)
            if not block:
                continue
            block, spans, first = self._tidied(block), dict[int, Span](), 0
            if (batch := self._plain(block, schema)) is None or batch[last].has_nulls():
                tidy, spans = self._without_asides(block, parser, odd)
                if batch is None or tidy is not block:
                    batch = self._untidy(tidy, schema, line)
            parser.parse(block[block.rfind(b"\n", 0, -1) + 1 :].decode(errors="replace").strip())
            for row, span in spans.items():
                yield from (batch[first:row], span)
                first = row + 1
            yield batch[first:]
            line += len(batch)

    def _without_asides(
        self, block: bytes, parser: RowParser, odd: str
    ) -> tuple[bytes, dict[int, Span]]:
        """The block with those lines emptied that are no rows, and the late labels among them."""
        lines = pl.Series([block.decode(errors="replace")]).str.split("\n")[0]
        found, spans = list[int](), dict[int, Span]()
        for row in lines.str.contains(odd).arg_true():
            if row and found[-1:] != [row - 1]:
                parser.parse(lines[row - 1])
            parsed = parser.parse(text := lines[row])
            if (parsed is None or isinstance(parsed, Span)) and not text.count('"') % 2:
                found.append(row)
                spans |= {row: parsed} if parsed else {}
        return (lines.scatter(found, "").str.join("\n")[0].encode() if found else block), spans

    def _tidied(self, block: bytes) -> bytes:
        last = block.rstrip().rpartition(b"\n")[2] if len(block) < _BLOCK_BYTES else b""
        if (total := _TOTAL.match(last)) and block.count(total[0]) == 1:
            block = block[: block.rindex(last)] + b"\n"
        if self.dialect.terminated:
            block = re.sub(rb";[ \r]*\n", b"\n", block).replace(b";", b"\n")
        if self.dialect.separator == " ":
            block = block.replace(b"\t", b" ").replace(b"\r", b"")
            while b"  " in block:
                block = block.replace(b"  ", b" ")
            block = block.replace(b"\n ", b"\n").lstrip(b" ")
        elif b'"' in block:
            separator = self.dialect.separator.encode()
            block = block.replace(separator + b' "', separator + b'"')
        return block

    def _plain(self, block: bytes, schema: Schema) -> pl.DataFrame | None:
        """The rows, if each wanted number is a plain one and no line is too long."""
        marks = {self.decimals[column] for column, kind in schema.items() if kind}
        if len(marks) == 1 and not self.dialect.grouped:
            with suppress(pl.exceptions.PolarsError):
                batch = self._read(block, {**schema, _BEYOND: None}, decimal_comma=marks == {","})
                return None if batch[_BEYOND].count() else batch.drop(_BEYOND)
        return None

    def _untidy(self, block: bytes, schema: Schema, line: int) -> pl.DataFrame:
        texts = self._parse(block, dict.fromkeys([*schema, _BEYOND]), line)
        too_long = texts[_BEYOND].str.strip_chars().fill_null("") != ""
        if len(long := too_long.arg_true()):
            found = f"{self.where(line + 1 + long[0])} has more cells than the table has columns"
            if not any(schema.values()) or len(long) > 3 + 0.05 * len(texts):
                raise InputError(f"{found}; put cells that hold the separator in quotes")
            self.notes.append(f"{found}; such lines are skipped")
        blanked = texts.select(pl.when(~too_long).then(pl.exclude(_BEYOND)))
        return self._converted(blanked, schema, line + 1)

    def _parse(self, block: bytes, schema: Schema, line: int) -> pl.DataFrame:
        with polars_errors(self.name):
            try:
                return self._read(block, schema)
            except pl.exceptions.PolarsError:
                for number, text in enumerate(block.split(b"\n"), line + 1):
                    if text.count(b'"') % 2:
                        raise InputError(f"{self.where(number)}: a quote is not closed") from None
                raise

    def _read(self, block: bytes, schema: Schema, **settings: Any) -> pl.DataFrame:
        columns = [*self._columns, _BEYOND]
        # Polars takes the number of columns from the first line, so that one must be whole.
        top = self.dialect.separator.join(["0"] * len(columns)).encode() + b"\n"
        return (
            pl.scan_csv(
                top + block,
                has_header=False,
                separator=self.dialect.separator,
                schema={column: schema.get(column) or pl.String for column in columns},
                truncate_ragged_lines=True,
                **settings,
            )
            .select(list(schema))
            .collect()[1:]
        )


def _described(dialect: Dialect) -> str:
    separator = _SEPARATOR_NAMES.get(dialect.separator, repr(dialect.separator))
    decimal = "commas" if "," in dialect.decimals else "points"
    header = "" if dialect.header else ", no header"
    return (
        f"text separated by {separator}, decimal {decimal}{header}, "
        f"data from line {dialect.first_line + 1}"
    )
