"""Write results: files whole or not at all, and users' text as text in a spreadsheet."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

import polars as pl

from driftkeep._support.drafts import drafted
from driftkeep._support.wording import printable
from driftkeep.errors import InputError

# A plain signed number is no formula, and labels such as -1 must come back as they went in.
_FORMULA_START = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def write_csv(frame: pl.DataFrame, path: str | os.PathLike[str] | None = None) -> None:
    """Write CSV to `path`, or to standard output. Text that would be a formula gets a `'`.

    A path that ends in `.parquet` gets Parquet, and `-` stands for standard output.
    """
    if path is None or str(path) == "-":
        safe = spreadsheet_safe(frame)
        for first in range(0, max(safe.height, 1), 50_000):
            text = safe.slice(first, 50_000).write_csv(include_header=first == 0)
            sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
        return
    with writing(Path(path)) as file:
        if Path(path).suffix.lower() == ".parquet":
            frame.write_parquet(file)
        else:
            spreadsheet_safe(frame).write_csv(file)


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """A file that becomes `path` once it is whole, so that half a table never passes for all."""
    try:
        draft = path.parent / f".{uuid4().hex}.draft"
        with drafted(path, draft) if _is_replaceable(path) else path.open("wb") as file:
            yield file
    except (OSError, pl.exceptions.ComputeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: can't write it ({cause})") from error


def _is_replaceable(path: Path) -> bool:
    """Links, devices and pipes are written through, and a read-only file stays protected."""
    if path.is_symlink() or not os.access(path.parent, os.W_OK):
        return False
    return not path.exists() or (path.is_file() and os.access(path, os.W_OK))


def spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    texts = frame.select(pl.col(pl.String, pl.Categorical, pl.Enum)).columns
    safe = frame.with_columns(_as_text(pl.nth(frame.get_column_index(name))) for name in texts)
    safe.columns = pl.select(_as_text(pl.lit(pl.Series(frame.columns)))).to_series().to_list()
    return safe


def _as_text(column: pl.Expr) -> pl.Expr:
    text = column.cast(pl.String)
    is_formula = text.str.contains(_FORMULA_START) & ~text.str.contains(_NUMBER)
    return pl.when(~is_formula).then(text).otherwise("'" + text)
