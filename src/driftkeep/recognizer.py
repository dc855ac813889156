"""The recogniser: recordings in, activities and drift events out."""

import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, replace
from functools import partial, wraps
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import polars as pl

from driftkeep import store
from driftkeep._support.progress import Progress, unwatched
from driftkeep._support.threads import one_blas_thread
from driftkeep.analysis import VALID_HOURS, Diary, Score, check_summary, score
from driftkeep.analysis.suggest import Sketches, check_request, suggest
from driftkeep.contract import Learner, Problem, State
from driftkeep.errors import InputError
from driftkeep.events import Event
from driftkeep.io import Recording, as_text, label_key, read
from driftkeep.learners.ridge import Ridge
from driftkeep.memory import forgetting, merging, summary
from driftkeep.memory.memory import Memory
from driftkeep.memory.saved import memory_from, memory_state, new_memory
from driftkeep.methods import make_learner
from driftkeep.pipeline import hindsight, lookup, relabelling, units
from driftkeep.pipeline.derived import Derived
from driftkeep.pipeline.devices import unused_channels, view_notes
from driftkeep.pipeline.outcome import Outcome
from driftkeep.pipeline.session import Manner, Session
from driftkeep.pipeline.studying import study
from driftkeep.windows import WHOLE, Layout
from driftkeep.windows.layout import Signal, positive, too_short

if TYPE_CHECKING:
    from driftkeep.export import Exported

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_OWN_STRATEGY = "own strategy"


def _in_turn(
    method: Callable[Concatenate["Recognizer", Arguments], Result],
) -> Callable[Concatenate["Recognizer", Arguments], Result]:
    @wraps(method)
    def locked(model: "Recognizer", /, *args: Arguments.args, **named: Arguments.kwargs) -> Result:
        with model.lock:
            return method(model, *args, **named)

    return locked


class Recognizer:
    """Learns activities from recordings, one after another, and follows drift as it goes.

    Threads may share one. They take turns, through `lock`.

    Parameters
    ----------
    window
        The seconds of signal that each answer sees.
    hop
        The seconds between answers. By default half the window, and down to an eighth of that
        once the labels show short activities.
    method
        `"ridge"`, or a PyTorch method such as `"replay"` or `"replay+ewc:cnn"`.
    seed
        Models can be merged only if their seeds are the same.
    rate
        The rate in Hz at which the model works. By default that of the first data, at most 50 Hz
        for inertial sensors.
    recalibrate
        False never adjusts the input for a turned or rescaled sensor. It can be changed later.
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
        recalibrate: bool = True,
        **options: Any,
    ) -> None:
        if not isinstance(seed, int | np.integer):
            raise InputError(f"the seed must be a whole number, not {seed!r}")
        if not isinstance(recalibrate, bool | np.bool_):
            raise InputError(f"recalibrate must be True or False, not {recalibrate!r}")
        self.window = positive("window", window)
        self.hop = self.window / 2 if hop is None else positive("hop", hop)
        self.rate = None if rate is None else positive("rate", rate)
        self.method = "ridge" if str(method).strip().lower() == "ridge" else method
        self.seed, self.recalibrate, self.options = int(seed), bool(recalibrate), options
        self.memory: Memory | None = None
        self.lock = RLock()
        self._hop_is_fixed = hop is not None
        self._derived: Derived | None = None

    def __repr__(self) -> str:
        return f"<Recognizer {self.method}, {self.window:g} s windows, knows {self.classes}>"

    def __getstate__(self) -> State:
        return vars(self) | {"lock": None, "_derived": None}

    def __setstate__(self, state: State) -> None:
        vars(self).update(state, lock=RLock())

    @property
    def classes(self) -> list[str]:
        """Every label that it was taught."""
        with self.lock:
            return sorted(self.memory.spellings(past=False).values()) if self.memory else []

    @property
    def events(self) -> list[Event]:
        """Every change noticed while learning, subject by subject."""
        with self.lock:
            return summary.events(self.memory) if self.memory else []

    @_in_turn
    def learn(
        self,
        data: Any,
        *,
        replace: bool = False,
        unknown: bool = True,
        progress: Progress = unwatched,
    ) -> Outcome:
        """Learn labelled recordings in order. Each window is answered before it is learned.

        If the call fails, the model stays as it was.

        Parameters
        ----------
        data
            Anything that `read` takes or returns.
        replace
            True lets these labels replace those that the same stretches were learned with.
        unknown
            As in `predict`.
        progress
            A function that is called with the seconds of signal done since its last call.

        Returns
        -------
        Outcome
            The unsmoothed answers with the given `label` beside them, and the changes noticed.
        """
        recordings, before = list(read(data)), self.memory
        try:
            memory = before or self.prepare(recordings)
            with one_blas_thread(), memory.all_or_nothing():
                outcome = self._learn(recordings, replace, unknown, progress)
            outcome.notes.extend(() if before else unused_channels(memory, recordings))
            if not before and outcome.predictions.is_empty():
                raise too_short(recordings, self.window)
        except BaseException:
            self.memory = before
            raise
        return outcome

    def predict(
        self,
        data: Any,
        smooth: bool = True,
        unknown: bool = True,
        context: int | None = None,
        *,
        among: Collection[str] = (),
    ) -> pl.DataFrame:
        """Name the activity in each window. No label is read, and the model does not change.

        Parameters
        ----------
        data
            Anything that `read` takes or returns. Give all of a subject's recordings in one call.
        smooth
            False answers each window alone, without regard to its neighbours.
        unknown
            False forces the best guess, so that no answer is `unknown` or `not_worn`.
        context
            A number from `contexts()`, to answer with what the labels meant then. By default the
            subject's current one.
        among
            The labels to choose from. By default all.

        Returns
        -------
        polars.DataFrame
            A row for each window: `subject`, `recording`, `start` and `end` (seconds into the
            recording), `predicted`, and `confidence`, the chance that the best guess is right.
        """
        return self.recognise(data, smooth, unknown, context, among=among).predictions

    @_in_turn
    def recognise(
        self,
        data: Any,
        smooth: bool = True,
        unknown: bool = True,
        context: int | None = None,
        progress: Progress = unwatched,
        *,
        witness: hindsight.Witness | None = None,
        among: Collection[str] = (),
    ) -> Outcome:
        """Answer as `predict` does, and also give the bouts and any change of the sensor.

        Parameters
        ----------
        data, smooth, unknown, context, among
            As in `predict`.
        progress
            As in `learn`.
        witness
            For `suggest`: a function that is shown each recording's windows as they are answered.

        Returns
        -------
        Outcome
            Its `predictions` are what `predict` returns.
        """
        recordings = list(read(data, ignore_labels=True))
        derived = self.derived() if self.memory else Derived(self._new_memory(recordings))
        among = (
            [among]
            if isinstance(among, str)
            else list(map(as_text, () if among is None else among))
        )
        known = derived.memory.spellings() if among else {}
        if strange := [label for label in among if label_key(label) not in known]:
            raise InputError(f"the model has no activity '{strange[0]}' to choose")
        manner = (smooth, unknown, context, self.recalibrate)
        question = hindsight.Question(*manner, self.per_hop(), among, witness)
        with one_blas_thread():
            return hindsight.recognise(derived, question, recordings, progress)

    @_in_turn
    def score(
        self, data: Any, smooth: bool = True, unknown: bool = True, progress: Progress = unwatched
    ) -> Score:
        """Compare the answers of `predict` with the labels in `data`. The model does not change.

        Parameters
        ----------
        data
            Labelled recordings: anything that `read` takes or returns.
        smooth, unknown
            As in `predict`.
        progress
            As in `learn`.

        Returns
        -------
        Score
            The accuracy, the F1 of each activity, the confusion and the worst mistakes.
        """
        if self.memory is None or not self.classes:
            raise InputError("the model knows no activity yet; first let it learn data with labels")
        recordings = read(data)
        outcome = self.recognise(recordings, smooth, unknown, progress=progress)
        if outcome.predictions.is_empty():
            raise too_short(recordings, self.window)
        learned = lookup.learned_share(self.memory, recordings)
        nearest = partial(lookup.nearest_taught, self.memory)
        return score(outcome, recordings, self.classes, learned, nearest)

    def summarise(
        self,
        data: Any,
        by: str = "day",
        valid_hours: float = VALID_HOURS,
        progress: Progress = unwatched,
    ) -> pl.DataFrame:
        """Add the answers up into each subject's minutes and bouts of each activity.

        Parameters
        ----------
        data
            Anything that `read` takes or returns.
        by
            The period: a local `"day"` or `"hour"`, or a `"recording"`.
        valid_hours
            The hours of wear from which `valid_day` is true.
        progress
            As in `learn`.

        Returns
        -------
        polars.DataFrame
            A row for each subject, period and activity. `unknown` and `not_worn` have rows too, so
            the `minutes` of a period add up to its `recorded_minutes`.
        """
        check_summary(by, valid_hours)
        recordings = read(data, ignore_labels=True)
        outcome = self.recognise(recordings, progress=progress)
        return Diary.of(outcome, recordings).table(by, valid_hours)

    @_in_turn
    def suggest(
        self, data: Any, n: int = 6, seconds: float = 10, progress: Progress = unwatched
    ) -> pl.DataFrame:
        """Find the stretches whose labels would help most. The model does not change.

        Parameters
        ----------
        data
            Anything that `read` takes or returns.
        n
            How many stretches to ask for.
        seconds
            The length of each.
        progress
            As in `learn`.

        Returns
        -------
        polars.DataFrame
            A row for each stretch, the best first: `subject`, `recording`, `start`, `end`,
            `predicted` and `reason`. With a column `label` added, `read` takes it as `labels`.
        """
        check_request(n, seconds)
        recordings = read(data, ignore_labels=True)
        sketches = Sketches(self.derived() if self.memory else None)
        outcome = self.recognise(recordings, progress=progress, witness=sketches)
        if outcome.predictions.is_empty():
            raise too_short(recordings, self.window)
        return suggest(outcome, recordings, sketches, n, seconds, self.per_hop())

    @_in_turn
    def contexts(self) -> pl.DataFrame:
        """List each subject's contexts. A context is what their labels meant at some time.

        Returns
        -------
        polars.DataFrame
            A row for each: `subject`, its number `context` (0 is as first taught), whether it is
            `current`, and its `meanings` in words.
        """
        return summary.contexts(self.memory)

    @_in_turn
    def info(self) -> State:
        """Describe what the model knows, as plain data.

        Returns
        -------
        dict
            The settings, `classes`, `subjects` and `events`, among others. `classes` counts each
            label's learned windows, less the one on each side of a change of label. `hop` is the
            seconds between answers at present.
        """
        known = summary.describe(self.memory) if self.memory else {}
        empty: State = {"classes": {}, "subjects": [], "events": []}
        return self._settings() | empty | known | {"hop": self.hop / self.per_hop()}

    @_in_turn
    def rename(self, old: str, new: str, subject: str | None = None) -> None:
        """Give an activity another name, in place.

        Parameters
        ----------
        old, new
            The present label, and the one to take its place.
        subject
            With None, the new name holds for everyone and for the past, and two classes are joined
            if both exist. With a subject, it holds for them from now on, and the old meaning is
            kept as a context.
        """
        relabelling.rename(self._taught("rename"), old, new, subject)

    @_in_turn
    def forget(
        self, data: Any = None, subject: str | None = None, recording: str | None = None
    ) -> list[str]:
        """Take recordings out of the model, as if they had never been learned.

        Parameters
        ----------
        data
            The recordings: anything that `read` takes or returns. Labels are not needed.
        subject
            Forget only this subject's recordings in `data`. With no `data`, forget the subject.
        recording
            Forget only the recording of this name in `data`.

        Returns
        -------
        list of str
            A sentence on anything that remains in the model. Empty if all is gone.
        """
        memory = self._taught("forget")
        if data is None and subject is None:
            raise InputError("give the recordings to forget, or a subject")
        if data is None and recording is not None:
            raise InputError(f"to forget the recording {recording!r}, give the data that holds it")
        stays: list[str] = []
        with one_blas_thread(), memory.all_or_nothing():
            if data is None:
                remains = forgetting.forget_subject(memory, str(subject))
            else:
                chosen = forgetting.chosen(read(data, ignore_labels=True), subject, recording)
                remains, stays = forgetting.forget_recordings(memory, chosen)
        if not any(own.segments for own in memory.subjects.values()):
            remains, empty = [], new_memory(memory.layout, self._learner)
            memory.features, memory.learner = empty.features, empty.learner
        if not memory.subjects:
            self.memory = self._derived = None
        for sentence in remains if data is not None else ():
            warnings.warn(sentence, stacklevel=3)
        return remains + stays

    def merge(self, other: "Recognizer") -> "Recognizer":
        """Add all that another model has learned to this one. Only `ridge` models merge.

        Parameters
        ----------
        other
            A model with the same seed, window, hop, rate and channels, which has learned none of
            the same recordings. It does not change.

        Returns
        -------
        Recognizer
            This model.
        """
        if not isinstance(other, Recognizer):
            raise InputError(f"merge takes a Recognizer, as `load` gives, not {other!r}")
        theirs = Recognizer.from_state(other.state(), **other.options)
        if theirs.memory is None:
            return self
        theirs.memory.ridge("merge")
        with self.lock:
            merging.check_alike(self._make(), theirs._make())
            if self.memory is None:
                self.memory = theirs.memory
            else:
                with self.memory.all_or_nothing():
                    merging.merge(self.memory, theirs.memory)
        return self

    def save(self, path: store.PathLike) -> None:
        """Write the model to a file that `load` opens.

        Parameters
        ----------
        path
            The file. It is replaced atomically, and a new one is private to its owner.
        """
        store.write(path, "recognizer", self.state())

    @_in_turn
    def export(
        self, path: store.PathLike, to: str = "onnx", subject: str | None = None, check: Any = None
    ) -> "Exported":
        """Write a `ridge` model for a device, and measure how well the export agrees with Python.

        Parameters
        ----------
        path
            The file or folder to write.
        to
            `"onnx"` for one file, or `"c"` for a folder of source code.
        subject
            Whose prototypes, meanings and calibration it holds. By default it answers as `predict`
            does for data that names no subject.
        check
            The data to compare on: anything that `read` takes or returns. By default simulated
            motion.

        Returns
        -------
        Exported
            The files, the memory that they need, and the agreement.
        """
        from driftkeep.export import Frozen, export

        self._taught("export")
        recordings = None if check is None else list(read(check, ignore_labels=True))
        with one_blas_thread():
            frozen = Frozen.of(self.derived(), subject, self.per_hop(), self.recalibrate)
            return export(frozen, Path(path), to, recordings)

    @_in_turn
    def state(self) -> State:
        """The settings and all that was learned, as plain data for `from_state`."""
        with one_blas_thread():
            memory = self.memory and memory_state(self.memory)
        return {"settings": self._settings(), "memory": memory}

    @classmethod
    def from_state(cls, state: State, **options: Any) -> "Recognizer":
        """Rebuild a model from plain data.

        Parameters
        ----------
        state
            What `state()` returned.
        **options
            As in `load`.

        Returns
        -------
        Recognizer
            A model that goes on where the other stopped.
        """
        settings = dict(state["settings"])
        if settings["method"] == _OWN_STRATEGY and "method" not in options:
            raise InputError(
                "the model was made with a Strategy in code, which no file holds: "
                "in Python, give it again with load(path, method=...)"
            )
        held = settings | {"hop": settings["hop"] or settings["window"] / 2}
        for name in sorted(options.keys() & {"window", "hop", "seed", "rate"}):
            if options[name] != held[name]:
                raise InputError(f"its {name} is {held[name]}, and can't be changed")
        model = cls(**{**settings.pop("options"), **settings, **options})
        model.memory = state["memory"] and memory_from(state["memory"], model._learner)
        return model

    def check(self) -> None:
        """Solve the model or try its network, so that a forged one is refused now and not later."""
        if memory := self.memory:
            if (memory.layout.window, memory.layout.hop) != (self.window, self.hop):
                raise ValueError("its settings and its layout differ")
            with one_blas_thread():
                self.derived().solved(WHOLE)
            self.per_hop()
            if isinstance(self.options.get("network", ""), str):  # Yours may refuse made-up rows.
                memory.rehearse()

    def prepare(self, signals: Sequence[Signal]) -> Memory:
        """The memory, made for these recordings or streams if they are the first. Checks them."""
        memory = self.memory or self._new_memory(signals)
        for signal in signals:
            memory.view_of(signal)
            if memory.layout.gravity is None:
                memory.layout = replace(memory.layout, gravity=signal.gravity)
        self.memory = memory
        return memory

    def derived(self) -> Derived:
        """All that is computed from the segments. It is kept until they change."""
        memory, kept = self._taught("answer with"), self._derived
        if not kept or kept.memory is not memory or kept.edits != memory.edits:
            kept = self._derived = Derived(memory)
        return kept

    def per_hop(self) -> int:
        """How many answers it gives in each `hop`: more than one if it knows short activities."""
        return 1 if self._hop_is_fixed or not self.memory else self.derived().per_hop()

    def _learn(
        self, recordings: list[Recording], correcting: bool, unknown: bool, progress: Progress
    ) -> Outcome:
        memory = self.prepare(recordings)
        units.check_recordings(self.derived(), recordings)
        withdrawn = forgetting.withdraw_all(memory, recordings) if correcting else 0
        session = Session(self.derived(), Manner(self.recalibrate, unknown))
        outcome = study(session, recordings, self.per_hop(), progress)
        notes = view_notes(memory, recordings, learning=True)
        if correcting and not withdrawn:
            notes.append(
                "No learned window had another label, so nothing was replaced. If that is "
                "unexpected, give the subject and the reading flags that it was learned with."
            )
        return replace(outcome, replaced_windows=withdrawn, notes=notes, reach=memory.layout.reach)

    def _taught(self, action: str) -> Memory:
        if self.memory is None:
            raise InputError(f"the model has learned nothing, so there is nothing to {action}")
        return self.memory

    def _new_memory(self, signals: Sequence[Signal]) -> Memory:
        layout = Layout.for_data(signals, self.window, self.hop, whole=self.method != "ridge")
        return new_memory(replace(layout, rate=self.rate or layout.rate), self._learner)

    def _learner(self, problem: Problem, width: int | None) -> Ridge | Learner:
        if self.method == "ridge" and not self.options:
            return Ridge(problem.features, self.seed, width)
        return make_learner(self.method, problem, self.seed, **self.options)

    def _make(self) -> State:
        """What must be the same in two models that are merged."""
        own = {name: getattr(self, name) for name in ("method", "seed", "window", "hop", "rate")}
        if not self.memory:
            return own
        return own | asdict(self.memory.layout) | {"features": self.memory.features.version}

    def _settings(self) -> State:
        plain = (str, int, float, bool, list, tuple, type(None), np.generic)
        parts = self.method if isinstance(self.method, list | tuple) else [self.method]
        options = self.options.items()  # The device is the machine's, not the model's.
        named = all(isinstance(part, str) for part in parts)
        return {
            "window": self.window,
            "hop": self.hop if self._hop_is_fixed else None,
            "method": self.method if named else _OWN_STRATEGY,
            "seed": self.seed,
            "rate": self.rate,
            "recalibrate": self.recalibrate,
            "options": {k: v for k, v in options if isinstance(v, plain) and k != "device"},
        }
