"""The recogniser: recordings in, activities and drift events out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from driftkeep import store
from driftkeep._support.threads import one_blas_thread
from driftkeep.analysis import VALID_HOURS, Diary, Score, check_summary, score
from driftkeep.contract import Problem, State
from driftkeep.errors import InputError
from driftkeep.events import Event
from driftkeep.features import Features
from driftkeep.io import WEARER, Recording, label_key, read
from driftkeep.methods import make_learner
from driftkeep.recognition import erasing, familiarity, merging, summary
from driftkeep.recognition.answers import Answers
from driftkeep.recognition.hindsight import Hindsight, Question
from driftkeep.recognition.memory import Memory
from driftkeep.recognition.outcome import Outcome
from driftkeep.recognition.studying import Progress, study
from driftkeep.windows import Layout
from driftkeep.windows.layout import no_whole_window, positive

_OWN_STRATEGY = "own strategy"


def _unwatched(seconds: float) -> None:
    pass


class Recognizer:
    """Learns activities from recordings, one after another, and follows drift as it goes.

    Parameters
    ----------
    window, hop
        In seconds. The hop is half the window unless given.
    method
        `"ridge"`, or a PyTorch method such as `"replay"` or `"replay+ewc:cnn"`.
    seed
        Models can be merged only if their seeds are the same.
    rate
        The rate in Hz at which the model works. By default that of the first data, at most 50 Hz
        for inertial sensors.
    **options
        Passed to a PyTorch method, such as `network=` or `epochs=`.
    """

    def __init__(
        self,
        window: float = 2.56,
        hop: float | None = None,
        method: Any = "ridge",
        seed: int = 0,
        rate: float | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(seed, int | np.integer):
            raise InputError(f"the seed must be a whole number, not {seed!r}")
        self.window = positive("window", window)
        self.hop = self.window / 2 if hop is None else positive("hop", hop)
        self.rate = None if rate is None else positive("rate", rate)
        self.method = "ridge" if str(method).strip().lower() == "ridge" else method
        self.seed, self.options = int(seed), options
        self.memory: Memory | None = None

    def __repr__(self) -> str:
        return f"<Recognizer {self.method}, {self.window:g} s windows, knows {self.classes}>"

    @property
    def classes(self) -> list[str]:
        """Every label that it was taught."""
        return sorted(self.memory.spellings().values()) if self.memory else []

    @property
    def events(self) -> list[Event]:
        """Every change noticed while learning, subject by subject."""
        return summary.events(self.memory) if self.memory else []

    def learn(self, data: Any, *, unknown: bool = True, progress: Progress = _unwatched) -> Outcome:
        """Test, then train, in order. `data` is anything that `read` takes or returns.

        If it fails, the model is as it was. `progress` is told of the seconds of signal done.
        """
        recordings, is_new = list(read(data)), self.memory is None
        with one_blas_thread(), self._all_or_nothing():
            outcome = study(self.prepare(recordings), recordings, unknown, progress)
            if is_new and outcome.predictions.is_empty():
                raise no_whole_window(recordings, self.window)
        return outcome

    def predict(
        self, data: Any, smooth: bool = True, unknown: bool = True, context: int | None = None
    ) -> pl.DataFrame:
        """A row for each window: subject, recording, start, end, predicted, confidence.

        It never reads labels and never changes the model. `smooth=False` answers each window
        alone, `unknown=False` forces the best guess, and `context` is one from `contexts()`.
        """
        return self.recognise(data, smooth, unknown, context).predictions

    def recognise(
        self,
        data: Any,
        smooth: bool = True,
        unknown: bool = True,
        context: int | None = None,
        progress: Progress = _unwatched,
    ) -> Outcome:
        """As `predict`, with the bouts and any recalibration that this call needed."""
        recordings = list(read(data, ignore_labels=True))
        memory = self.memory or self._new_memory(self._layout_for(recordings))
        subjects: dict[str, list[Recording]] = {}
        for recording in recordings:
            memory.layout.check(recording)
            subjects.setdefault(recording.subject, []).append(recording)
        for subject in subjects if context is not None else ():
            if context not in (stored := memory.wearer(subject).meanings.contexts.stored):
                raise InputError(f"'{subject}' has no context {context}, only {sorted(stored)}")
        call = Hindsight(memory, Question(smooth, unknown, context), progress)
        answers: dict[Recording, Answers] = {}
        with one_blas_thread():
            for subject, own in subjects.items():
                answers.update(zip(own, call.answer(subject, own), strict=True))
        return Outcome.of(((r, answers[r]) for r in recordings), call.events, labelled=False)

    def score(
        self, data: Any, smooth: bool = True, unknown: bool = True, progress: Progress = _unwatched
    ) -> Score:
        """Compare the answers of `predict` with the labels in `data`. It changes nothing."""
        if self.memory is None or not self.classes:
            raise InputError("the model knows no activity yet; first let it learn data with labels")
        recordings = read(data)
        outcome = self.recognise(recordings, smooth, unknown, progress=progress)
        learned = familiarity.learned_share(self.memory, recordings)
        nearest = partial(familiarity.nearest_taught, self.memory)
        return score(outcome, recordings, self.classes, learned, nearest)

    def summarise(
        self,
        data: Any,
        by: str = "day",
        valid_hours: float = VALID_HOURS,
        progress: Progress = _unwatched,
    ) -> pl.DataFrame:
        """Each subject's minutes and bouts of each activity, by local day, hour or recording.

        The minutes of a period add up to its `recorded_minutes`, since `unknown` and `not_worn`
        are rows too. `valid_day` is true from `valid_hours` of wear.
        """
        check_summary(by, valid_hours)
        recordings = read(data, ignore_labels=True)
        outcome = self.recognise(recordings, progress=progress)
        return Diary.of(outcome, recordings).table(by, valid_hours)

    def contexts(self) -> pl.DataFrame:
        """A row for each subject's context: its number, whether it is current, its meanings."""
        return summary.contexts(self.memory)

    def info(self) -> State:
        """What the model knows, as plain data."""
        known = summary.describe(self.memory) if self.memory else {}
        return {**self._settings(), "classes": {}, "subjects": [], "events": [], **known}

    def forget(
        self, data: Any = None, subject: str | None = None, recording: str | None = None
    ) -> None:
        """Take recordings out as if they had never been learned. Their labels are not needed.

        `subject` and `recording` choose among those in `data`. A `subject` alone is erased with
        no data where that is exact: if nobody else taught the model, or they gave no labels.
        """
        if self.memory is None:
            raise InputError("the model has learned nothing, so there is nothing to forget")
        with self._all_or_nothing():
            if data is not None:
                erasing.erase(self.memory, _chosen(data, subject, recording))
            elif subject is None:
                raise InputError("give the recordings to forget, or a subject")
            elif erasing.erase_subject(self.memory, subject):
                self.memory = None
        if self.memory and not self.memory.wearers:
            self.memory = None

    def merge(self, other: "Recognizer") -> "Recognizer":
        """Add all that `other` learned to this model, and return it. `other` is left as it is."""
        if not isinstance(other, Recognizer):
            raise InputError(f"merge takes a Recognizer, as `load` gives, not {other!r}")
        theirs = Recognizer.from_state(other.state(), **other.options).memory
        if theirs is None:
            return self
        erasing.exact_learner(theirs, "merge")
        mine = {**self._settings(), **(asdict(self.memory.layout) if self.memory else {})}
        its = {**other._settings(), **asdict(theirs.layout)}
        for name in ("method", "seed", "window", "hop", "channels", "rate", "gravity"):
            if None not in (mine.get(name), its[name]) and mine[name] != its[name]:
                raise InputError(f"the models differ in {name}: {mine[name]} and {its[name]}")
        with self._all_or_nothing():
            self.memory = self.memory or self._new_memory(theirs.layout)
            merging.check_apart(self.memory, theirs)
            merging.absorb(self.memory, theirs)
            self.memory.reconcile()
        return self

    def save(self, path: store.PathLike) -> None:
        """Write the model atomically. `driftkeep.load` opens it."""
        store.write(path, "recognizer", self.state())

    def state(self) -> State:
        return {"settings": self._settings(), "memory": self.memory and self.memory.state()}

    @classmethod
    def from_state(cls, state: State, **options: Any) -> "Recognizer":
        settings = dict(state["settings"])
        if settings["method"] == _OWN_STRATEGY and "method" not in options:
            raise InputError(
                "the model was made with a Strategy in code, which no file holds: "
                "in Python, give it again with load(path, method=...)"
            )
        for name in sorted(options.keys() & {"window", "hop", "seed", "rate"}):
            if options[name] != settings[name]:
                raise InputError(f"its {name} is {settings[name]}, and can't be changed")
        model = cls(**{**settings.pop("options"), **settings, **options})
        if saved := state["memory"]:
            model.memory = model._new_memory(Layout(**saved["layout"]))
            model.memory.restore(saved)
        return model

    def prepare(self, signals: Any) -> Memory:
        """The memory, made for these recordings or streams if they are the first. Checks them."""
        if self.memory is None:
            self.memory = self._new_memory(self._layout_for(signals))
        for signal in signals:
            self.memory.layout.check(signal)
            if self.memory.layout.gravity is None:
                self.memory.layout = replace(self.memory.layout, gravity=signal.gravity)
        return self.memory

    def _layout_for(self, signals: Any) -> Layout:
        layout = Layout.for_data(signals, self.window, self.hop)
        return layout if self.rate is None else replace(layout, rate=self.rate)

    def _new_memory(self, layout: Layout) -> Memory:
        features = Features(layout.channels, layout.rate, layout.length)
        problem = Problem(features.size, channels=len(layout.channels), length=layout.length)
        return Memory(
            layout, features, make_learner(self.method, problem, self.seed, **self.options)
        )

    def _settings(self) -> State:
        plain = (str, int, float, bool, list, tuple, type(None), np.generic)
        parts = self.method if isinstance(self.method, list | tuple) else [self.method]
        options = self.options.items()  # The device is the machine's, not the model's.
        named = all(isinstance(part, str) for part in parts)
        return {
            "window": self.window,
            "hop": self.hop,
            "method": self.method if named else _OWN_STRATEGY,
            "seed": self.seed,
            "rate": self.rate,
            "options": {k: v for k, v in options if isinstance(v, plain) and k != "device"},
        }

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        memory = self.memory
        before = memory.state() if memory else None
        try:
            yield
        except BaseException:
            self.memory = memory
            if memory and before:
                memory.restore(before)
            raise


def _chosen(data: Any, subject: str | None, name: str | None) -> list[Recording]:
    recordings = list(read(data, ignore_labels=True))
    if subject is not None and {r.subject for r in recordings} == {WEARER}:
        recordings = [replace(recording, subject=subject) for recording in recordings]
    chosen = [
        recording
        for recording in recordings
        if (subject is None or label_key(recording.subject) == label_key(subject))
        and name in (None, recording.name)
    ]
    if not chosen:
        raise InputError(f"the data has no recording of {name or subject!r}")
    return chosen
