"""Text tables, read in blocks of whole lines."""

import codecs
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from driftkeep.errors import InputError
from driftkeep.io.files import File, NoSignalError, find_files
from driftkeep.io.options import Options
from driftkeep.io.sheets import (
    HEAD_ROWS,
    Schema,
    Sheet,
    column_names,
    frame_sheet,
    parquet_sheet,
    polars_errors,
)
from driftkeep.io.text.dialect import Dialect, is_number, sniff
from driftkeep.limits import MAX_LINE_BYTES

_HEAD_BYTES = 1 << 18
_BLOCK_BYTES = 1 << 23
_BEYOND = " beyond the last column"
_TOTAL = re.compile(rb'(?i)"?(grand )?(totals?|sum):?"?[,;\t]')
_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}


def single_sheet(source: Any, options: Options, name: str) -> Sheet:
    """The one table in a file, or in a frame that messages call `name`."""
    if not isinstance(source, str | os.PathLike):
        return frame_sheet(source, options, name)
    files = find_files([Path(source)])
    if len(files) != 1:
        raise InputError(f"{source} holds {len(files)} files, and one table is needed")
    return open_sheet(files[0], options)


def open_sheet(file: File, options: Options) -> Sheet:
    """The table in a Parquet or text file."""
    with file.open() as stream:
        magic = stream.read(4)
    if magic == b"PAR1":
        return parquet_sheet(file, options)
    if magic in (b"\xd0\xcf\x11\xe0", b"PK\x03\x04"):
        raise NoSignalError(f"{file} is a spreadsheet or a zip; save its table as CSV")
    encoding = options.encoding or json.detect_encoding(magic)
    head = b""
    for block in _blocks(file, encoding, _HEAD_BYTES):
        head += block
        if head.count(b"\n") > 150 + (options.skip_lines or 0) or len(head) > 4 * MAX_LINE_BYTES:
            break
    return TextSheet(str(file), head, options, file, encoding)


def _blocks(file: File, encoding: str, size: int) -> Iterator[bytes]:
    """The file as UTF-8 without NUL padding, in blocks of whole lines that end in a line feed."""
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    with file.open() as stream:
        rest = b""
        while block := stream.read(size):
            if encoding == "utf-8":
                block += stream.readline(MAX_LINE_BYTES)
            else:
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
        texts = self._parse(body, schema, self.dialect.first_line)
        return texts.filter(~self._is_aside(texts) & pl.any_horizontal(pl.all().is_not_null()))

    def where(self, row: int) -> str:
        return f"{self.name}, line {row}"

    def batches(self, schema: Schema) -> Iterator[pl.DataFrame]:
        assert self.file
        line = 0
        for block in _blocks(self.file, self._encoding, _BLOCK_BYTES):
            if line < self.dialect.first_line:
                *above, block = block.split(b"\n", self.dialect.first_line - line)
                line += len(above)
            if block:
                batch = self._batch(self._tidied(block), schema, line)
                line += len(batch)
                yield batch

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

    def _batch(self, block: bytes, schema: Schema, line: int) -> pl.DataFrame:
        """A row for each line. Lines that are not data give rows of nulls."""
        marks = {self.decimals[column] for column, kind in schema.items() if kind}
        schema = {**schema, _BEYOND: None}
        if len(marks) == 1 and not self.dialect.grouped:
            # Where some cell is not a plain number, the slower reading below is needed.
            with suppress(pl.exceptions.PolarsError):
                batch = self._read(block, schema, decimal_comma=marks == {","})
                if not batch[_BEYOND].count():
                    return batch.drop(_BEYOND)
        texts = self._parse(block, dict.fromkeys(schema), line)
        aside = self._is_aside(texts)
        too_long = pl.col(_BEYOND).str.strip_chars().fill_null("").ne("") & ~aside
        if len(long := texts.select(too_long).to_series().arg_true()):
            found = f"{self.where(line + 1 + long[0])} has more cells than the table has columns"
            if not marks or len(long) > 3 + 0.05 * len(texts):
                raise InputError(f"{found}; put cells that hold the separator in quotes")
            self.notes.append(f"{found}; such lines are skipped")
        kept = texts.select(~aside & ~too_long).to_series()
        blanked = texts.select(pl.when(kept).then(pl.exclude(_BEYOND)))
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
                encoding="utf8-lossy",
                truncate_ragged_lines=True,
                **settings,
            )
            .select(list(schema))
            .collect()[1:]
        )

    def _is_aside(self, texts: pl.DataFrame) -> pl.Expr:
        """Comment lines, and the header again where files were joined."""
        first = pl.col(self._columns[0]) if self._columns[0] in texts else pl.lit("")
        header = dict(zip(self._columns, self.dialect.header or (), strict=False))
        repeats = [
            pl.col(column).str.strip_chars("\ufeff ") == header[column]
            for column in texts.columns[:8]
            if any(map(str.isalpha, header.get(column, "")))
        ]
        again = pl.all_horizontal(repeats) if repeats else pl.lit(False)
        return again.fill_null(False) | first.str.contains(r"^(#( |$)|//|```)").fill_null(False)


def _described(dialect: Dialect) -> str:
    separator = _SEPARATOR_NAMES.get(dialect.separator, repr(dialect.separator))
    decimal = "commas" if "," in dialect.decimals else "points"
    header = "" if dialect.header else ", no header"
    return (
        f"text separated by {separator}, decimal {decimal}{header}, "
        f"data from line {dialect.first_line + 1}"
    )
