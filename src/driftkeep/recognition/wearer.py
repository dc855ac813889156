"""All that belongs to one subject: lessons, meanings and calibrations."""

from collections.abc import Callable
from dataclasses import dataclass, field

from driftkeep.contract import State
from driftkeep.drift.calibration import Calibration, calibration_state
from driftkeep.drift.contexts import Contexts, Switch
from driftkeep.drift.meanings import Claim, Meanings
from driftkeep.drift.motions import Motion
from driftkeep.drift.rig import Rig
from driftkeep.recognition.lesson import Lesson, switch_from, typed


@dataclass(eq=False)
class Wearer:
    """Contexts and calibrations are read off the lessons, so that they go when a lesson goes."""

    name: str
    lessons: list[Lesson] = field(default_factory=list)
    meanings: Meanings = field(default_factory=Meanings)
    receipts: set[str] = field(default_factory=set)
    """Digests of recordings that a fleet has finished, so that a rerun can skip them."""

    def calibrations(self) -> list[Calibration]:
        """Each one that a lesson ended in, once, the present one last."""
        distinct: dict[str, Calibration] = {}
        for lesson in self.lessons:
            text = repr(calibration_state(lesson.calibrations[-1]))
            distinct.pop(text, None)
            distinct[text] = lesson.calibrations[-1]
        return list(distinct.values())

    def tidy(self) -> None:
        """Drop lessons that only repeat an earlier one: no labels, events or new calibration."""
        known: set[str] = set()
        kept = []
        for lesson in self.lessons:
            news = lesson.motions or lesson.notices or len(lesson.calibrations) > 1
            if news or lesson.identity not in known:
                kept.append(lesson)
            known.add(lesson.identity)
        self.lessons = kept
        self.reindex()

    def reindex(self) -> None:
        self.meanings.motions = [motion for lesson in self.lessons for motion in lesson.motions]
        switches = (switch for lesson in self.lessons for switch, _ in lesson.switches)
        self.meanings.contexts = Contexts(switches)

    def repair(self, retell: Callable[[Motion], None]) -> None:
        """After lessons or motions were taken away, keep the meanings that still have cause."""
        self.reindex()
        members = [motion for motion in self.meanings.motions if motion.family]
        rooted = {m.family for m in members if m.settled and m.label == m.concept}
        renamed = {m.family for m in members if m.settled and m.label != m.concept}
        for motion in members:
            if motion.family not in rooted & renamed:
                motion.family = ""
                if motion.concept != motion.label:
                    motion.concept = motion.label
                    retell(motion)
        contexts = Contexts()
        for lesson in self.lessons:
            _replay(lesson, contexts)
        self.meanings.contexts, self.meanings.claims = contexts, {}

    def state(self) -> State:
        claims = [[*switch, c.score, c.doubt] for switch, c in self.meanings.claims.items()]
        lessons = [lesson.state() for lesson in self.lessons]
        receipts = sorted(self.receipts)
        return {"name": self.name, "lessons": lessons, "claims": claims, "receipts": receipts}

    @classmethod
    def from_state(cls, state: State, rig: Rig, features: int) -> "Wearer":
        (name,) = typed([state["name"]], [str])
        wearer = cls(name, [Lesson.from_state(s, name, rig, features) for s in state["lessons"]])
        wearer.meanings.claims = {
            switch_from(row[:3]): Claim(*map(float, row[3:])) for row in state["claims"]
        }
        wearer.receipts = set(state["receipts"])
        wearer.reindex()
        return wearer


def _replay(lesson: Lesson, contexts: Contexts) -> None:
    """Keep the lesson's switches that still change something, and add any that it relied on."""
    taught = [
        Switch(m.family, m.concept, m.label) for m in lesson.motions if m.family and m.settled
    ]
    kept = []
    for switch, event in lesson.switches:
        if switch in taught and contexts.meaning(*switch[:2]) != switch.label:
            kept.append((switch, event))
            contexts.apply(switch)
    for switch in taught:
        if switch._replace(label=contexts.meaning(*switch[:2])) not in taught:
            kept.append((switch, None))
            contexts.apply(switch)
    lesson.switches = kept
