"""Everything that a recogniser knows."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from driftkeep.calibration.rig import Rig
from driftkeep.contract import Learner, Source
from driftkeep.errors import InputError
from driftkeep.features import Features
from driftkeep.io import label_key
from driftkeep.learners.ridge import Ridge
from driftkeep.memory.segment import Segment
from driftkeep.memory.subject import Subject
from driftkeep.windows import Layout, View
from driftkeep.windows.layout import Signal


class Memory:
    """Each subject's segments, and one `learner` for everyone: second moments, or a network.

    `edits` rises whenever segments change, so that whatever was derived can be made anew.
    """

    def __init__(self, layout: Layout, features: Features, learner: Ridge | Learner) -> None:
        self.layout, self.features, self.learner = layout, features, learner
        self.rig = Rig(layout.channels)
        self.subjects: dict[str, Subject] = {}
        self.edits = 0

    @property
    def network(self) -> Learner | None:
        return None if isinstance(self.learner, Ridge) else self.learner

    @property
    def people(self) -> int:
        """How many subjects have taught it something."""
        return sum(bool(subject.by_concept) for subject in self.subjects.values())

    def subject(self, name: str) -> Subject:
        """The subject, whatever the case and spacing of `name`, or a new one that is not kept."""
        return self.subjects.get(label_key(name)) or Subject(name)

    def keep(self, subject: Subject) -> None:
        self.subjects[label_key(subject.name)] = subject

    def segments(self) -> Iterator[Segment]:
        """Those that count: no repeats."""
        return (s for own in self.subjects.values() for s in own.segments if not s.repeat)

    def spellings(self, past: bool = True) -> dict[str, str]:
        """Every label that can be answered, by its `label_key`: now, or in `past` contexts too."""
        labels = {segment.label for segment in self.segments()}
        for subject in self.subjects.values():
            contexts = subject.contexts
            for meanings in (
                contexts.stored.values() if past else [contexts.stored[contexts.current]]
            ):
                labels.update(meanings.values())
        return {label_key(label): label for label in sorted(labels)}

    def view_of(self, signal: Signal) -> View:
        """Refuses a signal that doesn't fit. A network needs all that it was taught with."""
        return self.layout.view_of(signal, whole=bool(self.network))

    def ridge(self, action: str) -> Ridge:
        if not isinstance(self.learner, Ridge):
            raise InputError(
                f"only a ridge model can {action}: a network's weights mix all that it saw. "
                "Learn a new model from the recordings that it should know"
            )
        return self.learner

    def retell(self, subject: Subject, segment: Segment) -> None:
        """Tell a network that what it keeps of the segment now teaches another concept."""
        if self.network:
            self.network.relabel(source(subject, segment), segment.concept.label)

    def rehearse(self) -> None:
        """Answer, learn and save on a copy of a network, whose strategies may keep anything."""
        pairs = ((own, segment) for own in self.subjects.values() for segment in own.segments)
        if not (self.network and (first := next(pairs, None))):
            return
        twin, (subject, segment), layout = copy.deepcopy(self.network), first, self.layout
        shape = (len(layout.channels), layout.length)
        size = (2, *(shape if twin.reads == "windows" else [self.features.size]))
        rows = np.random.default_rng(0).standard_normal(size, np.float32)
        chances = [twin.predict_proba(rows, name) for name in (subject.name, "")]
        if not np.isfinite(chances).all() or not all(isinstance(k, str) for k in twin.classes):
            raise ValueError("the network is damaged")
        twin.keep_up(with_stream=True)
        twin.learn(rows, np.full(2, segment.concept.label, object), source(subject, segment))
        twin.end_stage()
        twin.state()

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """If the block fails, all is as it was. It may replace old segments, but not alter them."""
        layout, learner = self.layout, self.learner
        subjects = [(key, own, own.copy()) for key, own in self.subjects.items()]
        learned = copy.deepcopy(learner.grams) if isinstance(learner, Ridge) else learner.state()
        try:
            yield
        except BaseException:
            for _, subject, before in subjects:
                vars(subject).update(vars(before))
                subject.reindex()
            self.layout, self.subjects = layout, {key: own for key, own, _ in subjects}
            if isinstance(learner, Ridge):
                learner.grams = learned  # type: ignore[assignment]
            else:
                learner.restore(learned)  # type: ignore[arg-type]
            raise
        finally:
            self.edits += 1


def source(subject: Subject, segment: Segment) -> Source:
    """What a network knows a segment by."""
    return Source(subject.name, segment.recording, str(segment.part))
