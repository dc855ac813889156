"""What both kinds of export start from: one subject's predictor, and how windows reach it."""

from dataclasses import dataclass, replace

import numpy as np

from driftkeep.calibration.adjustment import Calibration
from driftkeep.contract import Array
from driftkeep.errors import InputError
from driftkeep.io import WEARER, label_key
from driftkeep.learners.predictor import Predictor
from driftkeep.learners.ridge import Ridge
from driftkeep.memory.subject import Subject
from driftkeep.pipeline.derived import Derived
from driftkeep.windows import WHOLE, Layout


@dataclass(frozen=True, eq=False)
class Frozen:
    """A `ridge` model as it answers one subject, ready for `export`. `Frozen.of` makes one.

    Attributes
    ----------
    derived
        The solved model, from `Recognizer.derived()`.
    subject
        Whom it answers.
    predictor
        What turns a window's features into probabilities.
    calibration
        The turn, gain and offset that the subject's samples get first.
    per_hop
        The number of answers in each hop. Window `k` starts at sample `k * step // per_hop`.
    """

    derived: Derived
    subject: Subject
    predictor: Predictor
    calibration: Calibration
    per_hop: int

    @classmethod
    def of(cls, derived: Derived, name: str | None, per_hop: int, recalibrate: bool) -> "Frozen":
        """Fix a model for one subject.

        Parameters
        ----------
        derived, per_hop
            What the `Recognizer` methods of these names return.
        name
            The subject. With None, it answers as `predict` does for data that names no subject.
        recalibrate
            The model's setting of that name.

        Returns
        -------
        Frozen
            What `export` takes.
        """
        memory = derived.memory
        if not isinstance(memory.learner, Ridge):
            raise InputError(
                "only a ridge model can be exported, and this one is a neural network; "
                "learn a new model from the same recordings, with the default method"
            )
        if name is not None and label_key(name) not in memory.subjects:
            known = sorted(subject.name for subject in memory.subjects.values())
            some = ", ".join(known[:8]) + " and more" * (len(known) > 8)
            raise InputError(f"the model knows no subject {name!r}, only {some}")
        subject = memory.subject(WEARER if name is None else name)
        predictor = derived.answerer(subject, WHOLE)
        if not isinstance(predictor, Predictor):
            raise InputError("the model knows no activity yet; first let it learn data with labels")
        calibration = derived.monitor(subject, WHOLE, recalibrate).calibration
        return cls(derived, subject, predictor, calibration, per_hop)

    @property
    def layout(self) -> Layout:
        """The channels, rate and windows that the model takes."""
        return self.derived.memory.layout

    @property
    def hop(self) -> float:
        """The seconds between answers."""
        return self.layout.grid_hop / self.per_hop

    @property
    def overhang(self) -> int:
        """The samples by which a window may reach past an end of the signal, which is mirrored."""
        return max(0, self.layout.length // 2 - max(1, self.layout.step // self.per_hop))

    @property
    def first_window(self) -> int:
        """The number of the earliest window: 0, or less if it begins in the overhang."""
        return -(self.overhang * self.per_hop // self.layout.step)

    def affine(self) -> tuple[Array, Array]:
        """The calibration as `offset` and `matrix`, to apply as `(sample - offset) @ matrix`."""
        rig, offset = self.derived.memory.rig, np.zeros(len(self.layout.channels), np.float32)
        for mount, adjustment in zip(rig.mounts, self.calibration, strict=True):
            offset[mount.channels] = adjustment.offset
        linear = tuple(replace(how, offset=0 * how.offset) for how in self.calibration)
        return offset, rig.apply(linear, np.eye(len(offset), dtype=np.float32)[..., None])[..., 0]

    def features(self, windows: Array) -> Array:
        """Python's own features of raw `windows`, of shape `(n, channels, length)`: a row each."""
        memory = self.derived.memory
        return memory.features(memory.rig.apply(self.calibration, windows))

    def labels(self, windows: Array) -> Array:
        """Python's own best guess for each of `windows`, as its place in the predictor's labels."""
        coordinates = self.predictor.project(self.features(windows))
        return self.predictor.probabilities(coordinates).argmax(axis=1)
