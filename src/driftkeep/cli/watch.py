"""`driftkeep watch`: learn from a stream on standard input, and answer as it comes."""

import json
import math
import time
from contextlib import nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from driftkeep.cli import inputs
from driftkeep.cli.console import note
from driftkeep.cli.options import Recalibrate
from driftkeep.cli.pipes import Pipes
from driftkeep.cli.reading import Keywords, reading_flags
from driftkeep.cli.telling import counted
from driftkeep.errors import InputError

if TYPE_CHECKING:
    from driftkeep.live import Live, Update


@reading_flags(without=("labels", "subject_from"))
def watch(
    *,
    model: Annotated[Path, Option(metavar="M", help="The model to create, or to go on with.")],
    checkpoint: Annotated[float, Option(metavar="S", help="Seconds between saves.")] = 60,
    look_back: Annotated[
        float, Option(metavar="S", help="How old a window may be when its label comes.")
    ] = 1800,
    unknown: Annotated[bool, Option(help="Answer 'unknown' and 'not_worn' too.")] = True,
    smooth: Annotated[
        float | None, Option(metavar="S", help="Answer S seconds late, and let neighbours vote.")
    ] = None,
    frozen: Annotated[
        bool, Option("--frozen", help="Only answer: learn nothing, and never write the model.")
    ] = False,
    recalibrate: Recalibrate = None,
    method: Annotated[str | None, Option(metavar="NAME", help="As for `learn`.")] = None,
    window: Annotated[float | None, Option(metavar="S", help="As for `learn`.")] = None,
    hop: Annotated[float | None, Option(metavar="S", help="As for `learn`.")] = None,
    seed: Annotated[int | None, Option(metavar="N", min=0, help="As for `learn`.")] = None,
    reading: Keywords,
) -> None:
    """Learn from CSV or JSON lines on standard input, and write a JSON line for each window.

    Labels come in a column, or later in a line of their own: start,end,label[,subject].
    The model is saved on an interval, on Ctrl-C or SIGTERM, and at the end of the input.

    \b
    Examples:
      driftkeep watch --model me.dk < march.csv
      mosquitto_sub -t wrist/imu | driftkeep watch --model ward.dk --checkpoint 10
      driftkeep watch --model me.dk --frozen --smooth 5 < april.csv
    """
    from driftkeep.fleet.learning import continued
    from driftkeep.live import Live, warm_up

    if not 0 < checkpoint < math.inf:
        raise InputError(f"--checkpoint must be a positive number of seconds, not {checkpoint}")
    settings = inputs.model_settings(method, window, hop, seed, recalibrate)
    if frozen and not model.exists():
        raise InputError(f"{model}: there is no such model, and --frozen never makes one")
    with nullcontext() if frozen else inputs.holding(model), Pipes() as pipes:
        live = Live(continued(model, None, settings), look_back, unknown, smooth, frozen, **reading)
        warm_up(live.model)
        note(f"Watching standard input for {model}.")
        _Watch(live, None if frozen else model, pipes).run(checkpoint)


class _Watch:
    def __init__(self, live: "Live", path: Path | None, pipes: Pipes) -> None:
        self._live, self._path, self._pipes = live, path, pipes
        self._windows = 0
        self._unsaved = False

    def run(self, interval: float) -> None:
        due = time.monotonic() + interval
        try:
            for data in self._pipes.read():
                if data:
                    self._show(self._live.feed(data))
                    self._unsaved = self._windows > 0
                if self._path and self._unsaved and time.monotonic() >= due:
                    self._checkpoint(self._path)
                    due = time.monotonic() + interval
        except InputError:
            with suppress(InputError):
                self._finish()
            raise
        self._finish()

    def _checkpoint(self, path: Path) -> None:
        """A full disk may clear, so it doesn't end the stream."""
        try:
            self._live.checkpoint(path)
            self._unsaved = False
        except InputError as error:
            note(f"No checkpoint: {error}")

    def _finish(self) -> None:
        try:
            self._show(self._live.close())
        finally:
            if self._path and self._windows:
                self._live.model.save(self._path)
        skipped = counted(self._live.malformed, "malformed line")
        saved = self._path and self._windows
        ending = f"Saved {self._path}." if saved else "There was nothing to save."
        note(f"Answered {counted(self._windows, 'window')} and skipped {skipped}. {ending}")

    def _show(self, update: "Update") -> None:
        self._windows += len(update.windows)
        records = [{"type": "window", **window._asdict()} for window in update.windows]
        # An undo takes the recording, which a stream doesn't leave behind.
        records += [{"type": "event", **asdict(event), "undo": None} for event in update.events]
        self._pipes.write("".join(json.dumps(record) + "\n" for record in records))
        for problem in update.problems:
            note(problem)
