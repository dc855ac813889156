"""Answers the open recordings anew after each edit, and sketches what is on screen meanwhile."""

import logging
import threading
from contextlib import suppress
from math import inf

import polars as pl

from driftkeep._support.threads import one_blas_thread
from driftkeep.analysis.suggest import Sketches, suggest
from driftkeep.errors import InputError
from driftkeep.io import Recording
from driftkeep.live import Window
from driftkeep.pipeline.measuring import Measured
from driftkeep.recognizer import Recognizer
from driftkeep.serve.desk import Desk
from driftkeep.serve.gains import gain
from driftkeep.serve.item import Answered, Item
from driftkeep.serve.schemas import Suggestion
from driftkeep.serve.timeline import Features, Timeline, sketched

_PAUSE_SECONDS = 0.3
"""After an edit, so that the sketch has the processor first."""
_SUGGESTIONS, _SUGGESTED_SECONDS = 6, 10.0
_GROWTH, _GROWTH_SECONDS = 1.1, 15.0
"""A stream on screen is answered anew once it has grown by this factor and these seconds."""


class _OvertakenError(Exception):
    """The model changed while it was answering."""


class Reviewer:
    """Works on a copy of the model in a thread of its own, so that nothing waits for it.

    It answers every file, and the stream that was last looked at.
    """

    def __init__(self, desk: Desk) -> None:
        self._desk, self._watched = desk, dict[Item, float]()
        self.version, self.suggestions = -1, list[Suggestion]()
        self.failure: str | None = None
        self._due, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="driftkeep reviewer", daemon=True)
        self._asked = self.reviews = 0
        desk.on_change = self._wake
        self._wake()
        self._thread.start()

    @property
    def is_busy(self) -> bool:
        return self.reviews < self._asked

    def close(self) -> None:
        self._closed.set()
        self._due.set()
        self._thread.join()

    def timelines(self, item: Item, start: float, end: float) -> tuple[list[Timeline], bool]:
        """The answers between two times, in parts, and whether they are those of `predict`."""
        desk, answered, parts = self._desk, item.answered, []
        reached = float(answered.timeline.end[-1]) if answered else 0.0
        exact = bool(answered and answered.version == desk.version)
        if answered and (rows := answered.timeline.rows_in(start, end)).stop > rows.start:
            parts.append(answered.timeline[rows] if exact else self._sketch(item, answered, rows))
        if not item.is_live:
            return parts, exact
        if item.signal.duration > _GROWTH * self._watched.get(item, -inf) + _GROWTH_SECONDS:
            self._watched = {item: item.signal.duration}
            self._wake()
        later = [w for w in item.windows.copy() if max(start, reached) < w.end and w.start < end]
        if later:
            parts.append(Timeline.of(pl.DataFrame(later, Window._fields, orient="row"), 1e-3))
        return parts, exact and not later

    def _wake(self) -> None:
        self._asked += 1
        self._due.set()

    def _sketch(self, item: Item, answered: Answered, rows: slice) -> Timeline:
        model = self._desk.model
        with model.lock, one_blas_thread():
            if model.method != "ridge" or not model.memory:
                return answered.timeline[rows]
            return sketched(model, item.signal, answered.timeline, answered.features, rows)

    def _run(self) -> None:
        while self._due.wait() and not self._closed.wait(_PAUSE_SECONDS * (self.version >= 0)):
            self._due.clear()
            asked, (version, state) = self._asked, self._desk.saved
            try:
                with suppress(_OvertakenError):
                    self._review(version, Recognizer.from_state(state))
                    self.version, self.failure, self.reviews = version, None, asked
            except Exception as error:
                self.version, self.failure, self.reviews = version, str(error), asked
                if not isinstance(error, InputError):
                    logging.getLogger(__name__).exception("could not answer the recordings")

    def _review(self, version: int, model: Recognizer) -> None:
        chosen = [i for i in self._desk.items.values() if not i.is_live or i in self._watched]
        items = {item.signal.whole(): item for item in chosen}
        if not items:
            return
        sketches, features = Sketches(model.derived()), dict[Recording, Features]()

        def witness(recording: Recording, batch: Measured) -> None:
            if self._desk.version != version or self._closed.is_set():
                raise _OvertakenError
            if recording not in features or batch.start[0] <= features[recording].latest:
                features[recording] = Features(batch.x.shape[1])
            features[recording].add(batch)
            sketches(recording, batch)

        outcome = model.recognise(list(items), witness=witness)
        asked = (_SUGGESTIONS, _SUGGESTED_SECONDS, model.per_hop())
        suggested = suggest(outcome, list(items), sketches, *asked)
        windows = outcome.predictions.partition_by("subject", "recording", as_dict=True)
        compared = []
        for recording, own in features.items():
            item = items[recording]
            timeline = Timeline.of(windows[item.key], outcome.reach)
            events = [e for e in outcome.events if (e.subject, e.recording) == item.key]
            if item.answered and item.answered.version != version:
                compared.append((item.answered.timeline, timeline, item.labels))
            item.answered = Answered(version, timeline, own, events)
        for step in self._desk.steps:
            if step.id == version and not step.gain:
                step.gain = gain(compared)
        ids = {item.key: item.id for item in chosen}
        self.suggestions = [
            Suggestion.model_validate(row | {"recording": ids[row["subject"], row["recording"]]})
            for row in suggested.iter_rows(named=True)
        ]
