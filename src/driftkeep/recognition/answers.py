"""From the learner's probabilities to what they mean for one subject."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array
from driftkeep.drift.motions import Motion
from driftkeep.recognition.memory import Memory
from driftkeep.recognition.wearer import Wearer

UNKNOWN = "unknown"

_NEGLIGIBLE = 1e-4


class Answers(NamedTuple):
    """For each window: its span, the label given if any, and the answer with its confidence."""

    start: Array
    end: Array
    label: Array
    predicted: Array
    confidence: Array

    @classmethod
    def join(cls, parts: Sequence["Answers"]) -> "Answers":
        if len(parts) == 1:
            return parts[0]
        if not parts:
            return cls(*(np.empty(0, kind) for kind in (float, float, object, object, float)))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def probabilities(
    memory: Memory,
    wearer: Wearer,
    compared: Sequence[Motion],
    x: Array,
    inputs: Array,
    context: int | None = None,
) -> tuple[list[str], Array]:
    """The labels, and each window's probability of each in the wearer's context.

    Where a concept has changed its meaning, in whole or in part, its probability goes to the
    meaning of whichever of the wearer's motions the window is nearest.
    """
    chances = memory.learner.predict_proba(inputs, wearer.name)
    labels = list(memory.learner.classes)
    contexts = wearer.meanings.contexts
    switches = contexts.stored[contexts.current if context is None else context].values()
    if not switches:
        return labels, chances
    concepts = sorted({switch.concept for switch in switches} & set(labels))
    labels += sorted({switch.label for switch in switches} - set(labels))
    meant = np.zeros((len(x), len(labels)))
    meant[:, : chances.shape[1]] = chances
    for concept in concepts:
        moved = chances[:, labels.index(concept)]
        if moved.max(initial=0) < _NEGLIGIBLE:
            continue
        motions = [motion for motion in compared if motion.concept == concept]
        means = np.array([motion.moments.mean for motion in motions])
        nearest = (np.square(means).sum(axis=1) - 2 * x @ means.T).argmin(axis=1)
        columns = np.array([labels.index(wearer.meanings.of(m, context)) for m in motions])
        meant[:, labels.index(concept)] -= moved
        meant[np.arange(len(x)), columns[nearest]] += moved
    return labels, meant


def decide(labels: Sequence[str], chances: Array, novelty: Array | None) -> tuple[Array, Array]:
    """Each window's answer and confidence. Without `novelty`, the answer is the best guess."""
    if not labels:
        return np.full(len(chances), None if novelty is None else UNKNOWN, object), chances.sum(1)
    best, confidence = _choose(chances, np.zeros(len(chances)) if novelty is None else novelty)
    return np.array([*labels, UNKNOWN], object)[best], confidence


@kernel
def _choose(chances: Array, novelty: Array) -> tuple[Array, Array]:
    """Each row's likeliest column and its chance. A strange row gets the column after the last."""
    best, confidence = np.zeros(len(chances), np.int64), np.empty(len(chances))
    for row in range(len(chances)):
        for column in range(chances.shape[1]):
            if chances[row, column] > chances[row, best[row]]:
                best[row] = column
        confidence[row] = min(chances[row, best[row]], 1.0)
        if novelty[row] > 0.5:
            best[row], confidence[row] = chances.shape[1], novelty[row]
    return best, confidence
