"""The recordings and the model that a command works on."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from driftkeep.cli.console import note, progress
from driftkeep.errors import InputError

if TYPE_CHECKING:
    from driftkeep.io import Recordings
    from driftkeep.pipeline.outcome import Outcome


def read_noting(files: Sequence[Path], reading: Mapping[str, Any]) -> "Recordings":
    """Read, and say what was skipped or mended."""
    from driftkeep.io import read

    with progress("Reading", None):
        data = read(files, **reading)
    for text in data.notes:
        note(text)
    return data


@contextmanager
def holding(model: Path) -> Iterator[None]:
    """Be the model's only writer."""
    from driftkeep import store

    with store.locked(model, lambda: note(f"Waiting for another command that is writing {model}")):
        yield


def check_windows(outcome: "Outcome", data: "Recordings", window: float) -> None:
    """Refuse data that is all too short, and name the recordings that were."""
    from driftkeep.windows.layout import too_short

    if outcome.predictions.is_empty():
        raise too_short(data, window)
    for text in outcome.notes:
        note(text)
    used = set(outcome.predictions["recording"].unique())
    if unused := [recording.name for recording in data if recording.name not in used]:
        more = f" and {len(unused) - 5:,} more" if unused[5:] else ""
        note(f"Too short, with under {window / 8:g} s in a row: {', '.join(unused[:5])}{more}")


def model_settings(
    method: str | None,
    window: float | None,
    hop: float | None,
    seed: int | None,
    recalibrate: bool | None = None,
) -> dict[str, Any]:
    """Those that were given."""
    given = {"method": method and method.lower(), "window": window, "hop": hop, "seed": seed}
    given |= {"recalibrate": recalibrate}
    return {name: value for name, value in given.items() if value is not None}


def refuse_flags(reason: str, **flags: Any) -> None:
    """Refuse any of `flags` that was given, since it would otherwise be ignored in silence."""
    for name, value in flags.items():
        if value is not None and value is not False:
            raise InputError(f"--{name.replace('_', '-')} {reason}")
