"""Smooths probabilities over time, with a hidden Markov model whose rates come from the labels."""

import numpy as np

from driftkeep._support.compiled import kernel
from driftkeep.contract import Array
from driftkeep.memory.bouts import Bouts
from driftkeep.pipeline.derived import Answerer

DISTRUST = 0.02
"""The chance that a window says nothing. It bounds how much one confident window can do."""
POWER = 0.55
"""Neighbours share their signal and their mistakes, so a window is less than an observation."""
OBSERVATIONS_IN_A_BOUT, MOST_POWER = 14.0, 1.5
"""A short bout would drown at that rate, so its windows count for more."""

_NOVEL_BOUT_SECONDS, NOVEL_IF_FAMILIAR = 60.0, 0.15


class Chain:
    """After each `hop` of seconds, state `a` ends with the chance `leave[a]`.

    It is followed by any other state with the chance `scatter[a]`, and by those that were seen to
    follow it with the `rates` of `sources` and `targets` besides.

    `weight` is how much evidence a window is, beside one that overlaps the next by half.
    """

    def __init__(self, lengths: Array, follows: Array, hop: float, weight: float) -> None:
        follows = follows * (1 - np.eye(len(lengths)))
        self.weight = weight
        self.leave = np.minimum(0.5, hop / lengths)
        self.powers = np.clip(OBSERVATIONS_IN_A_BOUT * hop / lengths, POWER * weight, MOST_POWER)
        each = self.leave / (follows.sum(axis=1) + 1)
        self.scatter = each / max(1, len(lengths) - 1)
        self.sources, self.targets = map(np.ascontiguousarray, follows.nonzero())
        self.rates = each[self.sources] * follows[self.sources, self.targets]

    @classmethod
    def of(cls, bouts: Bouts, hop: float, weight: float) -> "Chain":
        return cls(bouts.lengths, bouts.follows, hop, weight)

    def smooth(self, chances: Array, opens: Array) -> Array:
        """Each window's probabilities given its neighbours. `opens` marks those after a gap."""
        if chances.shape[1] < 2:
            return chances
        # Each state is held against the likeliest, with the power of the shorter of the two.
        best, odds = chances.argmax(axis=1), (chances + DISTRUST / chances.shape[1]).astype("f4")
        odds /= odds[np.arange(len(odds)), best, None]
        powers = self.powers.astype("f4")  # NumPy takes float32's logarithms several times as fast.
        evidence = np.exp(np.log(odds) * np.maximum(powers, powers[best, None])).astype(float)
        stay, out = 1 - self.leave - self.scatter, np.empty_like(evidence)
        steps = (stay, self.scatter, self.sources, self.targets, self.rates)
        _forward_backward(evidence, opens, *steps, np.ones(len(stay)), np.empty(len(stay)), out)
        return out

    def smooth_adapting(
        self,
        answerer: Answerer,
        coordinates: Array,
        chances: Array,
        novelty: Array,
        opens: Array,
        rounds: int,
    ) -> Array:
        """As `smooth`, with the prototypes moved toward the familiar windows in each round."""
        smoothed = self.smooth(chances, opens)
        for _ in range(rounds):
            trust = self.weight * smoothed.max(axis=1) * (novelty < 0.5)
            adapted = answerer.adapted(coordinates, smoothed.argmax(axis=1), trust)
            smoothed = self.smooth(adapted.probabilities(coordinates), opens)
        return smoothed


def smooth_novelty(novelty: Array, opens: Array, hop: float, weight: float) -> Array:
    """One odd window is no new activity. `weight` is how much evidence a window is."""
    if not novelty.any():
        return novelty
    strange = np.where(novelty > 0, novelty, NOVEL_IF_FAMILIAR)
    return novelty_chain(hop, weight).smooth(np.column_stack([strange, 1 - strange]), opens)[:, 0]


def novelty_chain(hop: float, weight: float) -> Chain:
    """Its two states are novel and familiar."""
    return Chain(np.full(2, _NOVEL_BOUT_SECONDS), np.zeros((2, 2)), hop, 1.5 * weight)


@kernel
def _forward_backward(
    evidence: Array,
    opens: Array,
    stay: Array,
    scatter: Array,
    sources: Array,
    targets: Array,
    rates: Array,
    message: Array,
    onward: Array,
    out: Array,
) -> None:
    """A step from `a` to `b` has the chance `stay[a] * (a == b) + scatter[a]`, plus any rate."""
    steps, states = evidence.shape
    for t in range(steps):
        now, before, anywhere, total = out[t], out[t - 1], 0.0, 0.0
        if t == 0 or opens[t]:
            for s in range(states):
                now[s] = 1.0
        else:
            for s in range(states):
                anywhere += before[s] * scatter[s]
            for s in range(states):
                now[s] = before[s] * stay[s] + anywhere
            for e in range(len(rates)):
                now[targets[e]] += before[sources[e]] * rates[e]
        for s in range(states):
            now[s] *= evidence[t, s]
            total += now[s]
        for s in range(states):
            now[s] /= total
    for t in range(steps - 1, -1, -1):
        total = everywhere = 0.0
        for s in range(states):
            out[t, s] *= message[s]
            total += out[t, s]
            onward[s] = 1.0 if opens[t] else message[s] * evidence[t, s]
            everywhere += onward[s]
        for s in range(states):
            out[t, s] /= total
            message[s] = stay[s] * onward[s] / everywhere + scatter[s]
        for e in range(len(rates)):
            message[sources[e]] += rates[e] * onward[targets[e]] / everywhere
