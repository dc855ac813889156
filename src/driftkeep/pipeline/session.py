"""What the subjects of one call to `learn`, or of one live stream, share."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from driftkeep.contract import Array
from driftkeep.drift.monitor import Monitor
from driftkeep.events import Event
from driftkeep.io import label_key
from driftkeep.learners.ridge import Ridge
from driftkeep.memory.segment import Segment
from driftkeep.memory.subject import LearnedRecording, Subject
from driftkeep.pipeline.derived import Answerer, Derived
from driftkeep.pipeline.following import Follower
from driftkeep.pipeline.measuring import Measured
from driftkeep.windows import WHOLE, View

_FEWEST_ROWS_BETWEEN_SOLVES, _MOST_ROWS_BETWEEN_SOLVES = 256, 65_536
_MISTAKES_TO_REFRESH = 3


@dataclass(frozen=True)
class Manner:
    """What is learned never depends on the answers, so `answering=False` saves their cost."""

    recalibrate: bool
    unknown: bool = True
    answering: bool = True


class Session:
    """`events` and `refusals` grow as they are noticed.

    Verdicts see other subjects only as they stood when it began, in `derived`. So subjects can be
    learned apart, in any order, with the same result. Answers follow all that is learned.
    """

    def __init__(self, derived: Derived, manner: Manner) -> None:
        self.memory, self.manner, self.recalibrate = derived.memory, manner, manner.recalibrate
        self.events: list[Event] = []
        self.refusals: list[str] = []
        self.repeated_windows = self.fine_windows = 0
        self.followers: dict[str, Follower] = {}
        self.start_from(derived)

    def start_from(self, derived: Derived) -> None:
        """Take the memory as it stands: at first, and after an edit from outside."""
        self.derived, self._spellings = derived, self.memory.spellings()
        self.announced = set(self._spellings.values())
        derived.solved(WHOLE)
        _ = derived.everyone
        self.latest = Derived(self.memory)
        self.latest.prototypes = {view: own.copy() for view, own in derived.prototypes.items()}
        self.latest.personal_labels = derived.personal_labels
        if self.manner.answering:
            _ = self.latest.novelty
        self._answerers: dict[str, dict[View, Answerer]] = {}
        self._added: Counter[str] = Counter()
        self.mistakes: Counter[str] = Counter()
        self.edits = self.memory.edits

    def follower(self, subject: str) -> Follower:
        if (key := label_key(subject)) not in self.followers:
            self.followers[key] = Follower(self, self.memory.subject(subject))
        return self.followers[key]

    def monitor(self, subject: Subject, view: View) -> Monitor:
        return self.derived.monitor(subject, view, self.recalibrate)

    def dismiss(self, subject: str) -> None:
        """Teach all that waits for this subject, whose takes are closed."""
        if follower := self.followers.pop(label_key(subject), None):
            follower.release()
            self._answerers.pop(follower.subject.name, None)

    def close(self) -> None:
        for subject in list(self.followers):
            self.dismiss(subject)
        if self.memory.network:
            self.memory.network.end_stage()
        self.memory.edits += 1

    def spelled(self, labels: Array) -> Array:
        """The labels as the model first saw them written."""
        given = labels.tolist()
        names = {
            label: label and self._spellings.setdefault(label_key(label), label)
            for label in dict.fromkeys(given)
        }
        same = all(label == name for label, name in names.items())
        return labels if same else np.array([names[label] for label in given], object)

    def tell(self, subject: Subject, learned: LearnedRecording, event: Event) -> None:
        self.events.append(event)
        subject.events.append((learned.key, event))
        self._answerers.pop(subject.name, None)
        if (learner := self.memory.network) and learner.online:
            learner.end_stage()

    def answerer(self, subject: Subject, view: View) -> Answerer:
        if self.memory.network:
            return self.latest.answerer(subject, view)
        own = self._answerers.setdefault(subject.name, {})
        if view not in own:
            own[view] = self.latest.answerer(subject, view)
            del self.mistakes[subject.name]
        return own[view]

    def note_growth(self, subject: Subject, tick: Measured, grown: list[Segment]) -> None:
        """Bring the answers up to date, as far as that is worth its cost.

        The spread is solved anew each time the windows have grown fourfold, and a class's mean is
        taken anew each time it has doubled. A subject's prototypes follow their segments only
        after a few mistakes.
        """
        self.edits = self.memory.edits = self.memory.edits + 1
        self.fine_windows += len(tick) - tick.share.tolist().count(1)
        if not (grown and self.manner.answering):
            return
        for segment in grown:
            self.latest.novelty.update(segment)
            self._added[segment.concept.label] += segment.weight  # type: ignore[assignment]
        if self.mistakes[subject.name] >= _MISTAKES_TO_REFRESH:
            self._answerers.pop(subject.name, None)
        labels, learner = {segment.concept.label for segment in grown}, self.memory.learner
        for view, solved in list(self.latest.prototypes.items()):
            assert isinstance(learner, Ridge)
            wait = min(max(3 * solved.rows, _FEWEST_ROWS_BETWEEN_SOLVES), _MOST_ROWS_BETWEEN_SOLVES)
            is_new = not labels <= solved.weights.keys()
            if learner.rows >= solved.rows + wait or (is_new and not tick.view.covers(solved.view)):
                del self.latest.prototypes[view]
            elif doubled := [k for k in labels if self._added[k] >= solved.weights.get(k, 0)]:
                solved.refresh(sorted(doubled))
                for label in doubled:
                    del self._added[label]
            if is_new or view not in self.latest.prototypes:
                self._answerers.clear()
        if not self.latest.prototypes:
            self._answerers.clear()
