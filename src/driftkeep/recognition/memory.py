"""Everything that a recogniser knows."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace

from driftkeep.contract import Array, Learner, State
from driftkeep.drift.calibration import Calibration
from driftkeep.drift.lookalikes import Usage
from driftkeep.drift.monitor import Monitor
from driftkeep.drift.motions import Motion
from driftkeep.drift.references import References
from driftkeep.drift.rig import Rig
from driftkeep.features import Features
from driftkeep.io import label_key
from driftkeep.recognition.wearer import Wearer
from driftkeep.windows import Layout

_MOST_REFERENCES = 1024


class Memory:
    """The long memory, `learner`, belongs to everyone. The rest belongs to one wearer each."""

    def __init__(self, layout: Layout, features: Features, learner: Learner) -> None:
        self.layout, self.features, self.learner = layout, features, learner
        self.rig = Rig(layout.channels)
        self.wearers: dict[str, Wearer] = {}
        self.window_weight = min(1.0, 2 * layout.step / layout.length)
        """How much evidence a window is, where one that overlaps the next by half counts as 1."""

    def wearer(self, subject: str) -> Wearer:
        """The subject's own, whatever its case and spacing, or a new one that is not yet kept."""
        return self.wearers.get(label_key(subject)) or Wearer(subject)

    def keep(self, wearer: Wearer) -> None:
        self.wearers[label_key(wearer.name)] = wearer

    def motions(self) -> Iterator[Motion]:
        for wearer in self.wearers.values():
            yield from wearer.meanings.motions

    def population(self) -> list[Motion]:
        """Everyone's lasting motions, whatever the verdicts and the order of learning."""
        lasting = (motion for motion in self.motions() if motion.lasting)
        return sorted(lasting, key=lambda motion: motion.source)

    def spellings(self) -> dict[str, str]:
        return {label_key(label): label for label in {motion.label for motion in self.motions()}}

    def inputs(self, x: Array, samples: Array, calibration: Calibration) -> Array:
        """What the learner reads of windows with these features and raw samples."""
        return x if self.learner.reads == "features" else self.rig.apply(calibration, samples)

    def retell(self, motion: Motion) -> None:
        self.learner.relabel(motion.source, motion.concept)

    def monitor(self, wearer: Wearer, population: list[Motion]) -> Monitor:
        """A monitor that starts from the wearer's present calibration."""
        sample = population[:: 1 + len(population) // _MOST_REFERENCES]
        references = References(self.features, [m for m in sample if m.subject != wearer.name])
        references.set_own(wearer.meanings.compared())
        known = wearer.calibrations() or [self.rig.as_taught]
        return Monitor(self.rig, references, known[-1], known[:-1])

    def reconcile(self) -> None:
        """Withdraw each changed meaning whose label has proved to be a look-alike activity.

        The first person to teach soup after pasta seems to rename pasta. Once others have
        taught both, it is plain that they are two activities.
        """
        changed = [w for w in self.wearers.values() if len(w.meanings.contexts.stored) > 1]
        usage = Usage(self.population() if changed else [])
        # All are judged before any is mended, so that their order makes no difference.
        verdicts = [
            [m for m in _renamings(w) if usage.only_resembles(m, m.concept)] for w in changed
        ]
        for wearer, mistaken in zip(changed, verdicts, strict=True):
            for family, label in [(motion.family, motion.label) for motion in mistaken]:
                for motion in wearer.meanings.motions:
                    if (motion.family, motion.label) == (family, label):
                        motion.concept, motion.family = label, ""
                        self.retell(motion)
            families = {motion.family for motion in wearer.meanings.motions}
            switched = {s.family for lesson in wearer.lessons for s, _ in lesson.switches}
            if mistaken or switched - families:
                wearer.repair(self.retell)

    def state(self) -> State:
        return {
            "layout": asdict(self.layout),
            "learner": self.learner.state(),
            "wearers": [wearer.state() for wearer in self.wearers.values()],
        }

    def restore(self, state: State) -> None:
        self.layout = replace(self.layout, gravity=state["layout"]["gravity"])
        self.learner.restore(state["learner"])
        self.wearers = {}
        for wearer in state["wearers"]:
            self.keep(Wearer.from_state(wearer, self.rig, self.features.size))


def _renamings(wearer: Wearer) -> Iterable[Motion]:
    """The first motion to bring each new meaning."""
    first: dict[tuple[str, str], Motion] = {}
    for motion in wearer.meanings.motions:
        if motion.settled and motion.concept != motion.label:
            first.setdefault((motion.family, motion.label), motion)
    return first.values()
