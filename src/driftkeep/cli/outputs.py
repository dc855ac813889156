"""The files that a command writes, which are never ones that it reads, nor models."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from driftkeep.cli.console import note
from driftkeep.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from driftkeep.events import Event


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Call it before the work, so that a slip costs neither the results nor a file."""
    from driftkeep import store

    taken = list(filter(None, inputs))
    for path in filter(None, outputs):
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise InputError(f"{path}: name a file in a folder that exists")
        if any(_is_or_holds(other, path) for other in taken):
            raise InputError(f"{path} is also used by this command, and would be overwritten")
        if store.is_model(path):
            raise InputError(f"{path} is a model, and would be overwritten")
        taken.append(path)


def write_timeline(
    path: Path,
    predictions: "pl.DataFrame",
    events: Sequence["Event"],
    title: str,
    small_print: str | None = None,
) -> None:
    from driftkeep.report import timeline_page

    write_page(path, timeline_page(predictions, events, title, small_print))


def write_page(path: Path, html: str) -> None:
    from driftkeep._support.output import writing

    with writing(path) as file:
        file.write(html.encode(errors="replace"))
    note(f"Wrote {path}")


def title_for(files: Sequence[Path]) -> str:
    return files[0].resolve().name + " and more" * (len(files) > 1)


def _is_or_holds(source: Path, path: Path) -> bool:
    from driftkeep.io import File

    if not (source.exists() and path.exists()):
        return source.resolve() == path.resolve()
    if source.is_dir():
        return File(path, chosen=False).is_table and path.resolve().is_relative_to(source.resolve())
    return source.samefile(path)
