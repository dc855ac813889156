"""What `score` and `summarise` share: a taught model, and the recordings to ask it about."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from driftkeep.cli import inputs
from driftkeep.cli.console import note
from driftkeep.cli.reading import Keywords
from driftkeep.errors import InputError

if TYPE_CHECKING:
    from driftkeep.io import Recordings
    from driftkeep.recognizer import Recognizer


def taught_model(path: Path) -> "Recognizer":
    from driftkeep.loading import load_recognizer

    model = load_recognizer(path, "not of recordings")
    if not model.classes:
        raise InputError(f"{path} knows no activity yet; first let it learn data with labels")
    return model


def read_for(model: "Recognizer", files: Sequence[Path], reading: Keywords) -> "Recordings":
    """Read, and say so if the model knows its subjects by name but the data names none."""
    from driftkeep.io import WEARER

    data = inputs.read_noting(files, reading)
    known = [subject["subject"] for subject in model.info()["subjects"]]
    if WEARER not in known and any(recording.subject == WEARER for recording in data):
        note(
            "The data names no subject, so it is taken for a new person's. For someone whom the "
            f"model knows, give --subject, such as {known[0]!r}."
        )
    return data
