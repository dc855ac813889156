"""The predictor cut down to a microcontroller's size, with room left to learn a wearer."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, orth

from driftkeep.contract import Array
from driftkeep.drift.novelty import Novelty
from driftkeep.export.frozen import Frozen
from driftkeep.memory.segment import LASTING_WEIGHT
from driftkeep.windows import WHOLE

_ROWS, _FEWEST_ADDED, _MOST_ADDED = 56, 6, 40
"""Each row of the basis costs a byte of flash for each of the layer's values."""
_MOST_SEGMENTS = 4096
_HEAVIEST = 3 * LASTING_WEIGHT
_NOVELTY_BYTES = 14_000


class Basis(NamedTuple):
    """A window's coordinates are `values @ weights.T * scales - centre`. `weights` are int8."""

    weights: Array
    scales: Array
    centre: Array

    def project(self, values: Array) -> Array:
        return values.astype(float) @ self.weights.T * self.scales - self.centre


def basis(frozen: Frozen) -> Basis:
    """The predictor's own coordinates, and then those in which people and days differ most.

    Python measures a taught wearer against the whole spread, which is megabytes. The added
    coordinates stand in for that. They are at right angles to the predictor's, and its prototypes
    lie at 0 in them, so they change no answer until the device is taught.
    """
    predictor, solved = frozen.predictor, frozen.derived.solved(WHOLE)
    assert solved
    columns, factor = solved.metric.columns, solved.metric.root()
    means = {label: pair[0, columns] for label, pair in solved.classes.items()}
    hidden = frozen.derived.personal_labels - {own.label for own in frozen.subject.by_concept}
    anchor = factor @ np.mean([means[label] for label in sorted(means.keys() - hidden)], axis=0)

    segments = [s for s in frozen.derived.memory.segments() if s.view.covers(solved.view)]
    segments = segments[:: 1 + len(segments) // _MOST_SEGMENTS]
    own = np.array([segment.sum / segment.windows for segment in segments], float)
    steps = solved.metric.directions(own)[:, 0, columns].astype(float)
    steps -= [means[segment.concept.label] for segment in segments]
    # Each segment counts for its direction, so that a few odd ones don't take all the rows.
    evidence = np.minimum([segment.weight for segment in segments], _HEAVIEST)
    steps *= (np.sqrt(evidence) / (1 + np.linalg.norm(steps, axis=1)))[:, None]
    # Where segments are few, the widest directions of the windows themselves fill in.
    differences = np.vstack([steps, factor / np.linalg.norm(factor)])
    taken = orth((predictor.basis[:, columns] @ factor).T)
    differences -= differences @ taken @ taken.T
    count = np.clip(_ROWS - len(predictor.basis), _FEWEST_ADDED, _MOST_ADDED)
    size = len(columns)
    count = max(1, min(count, size - taken.shape[1]))
    _, directions = eigh(differences.T @ differences, subset_by_index=(size - count, size - 1))
    added = np.zeros((count, predictor.layer.size))
    added[:, columns] = np.linalg.solve(factor.T, directions[:, ::-1]).T

    exact = np.vstack([predictor.basis, added])
    centre = np.concatenate([predictor.centre, added[:, columns] @ anchor])
    weights, scales = quantised(exact, np.int8, axis=1)
    # Rounding errs least where the windows are, if it is made exact at their middle.
    centre += (weights * scales - exact)[:, columns] @ anchor
    return Basis(weights, scales[:, 0], centre)


def known_motions(novelty: Novelty) -> tuple[Array, Array]:
    """The means and costs of `novelty.table`, with like rows pooled until they are few.

    Each segment counts the same in its pool, so that a brief and odd one stays familiar.
    """
    from sklearn.cluster import AgglomerativeClustering

    means, costs = novelty.table[:: 1 + len(novelty.table) // _MOST_SEGMENTS].swapaxes(0, 1)
    if len(means) > (most := max(1, _NOVELTY_BYTES // (2 * len(novelty.columns)))):
        places = np.nan_to_num(means) * np.sqrt(novelty.weights)
        pools = AgglomerativeClustering(most).fit_predict(places) == np.arange(most)[:, None]
        variances = [(novelty.weights / costs[own]).mean(0) + means[own].var(0) for own in pools]
        means, costs = np.array([means[own].mean(0) for own in pools]), novelty.weights / variances
    # A feature that a segment's device lacked costs nothing.
    return np.nan_to_num(means), np.nan_to_num(costs)


def quantised(table: Array, dtype: type, axis: int | None) -> tuple[Array, Array]:
    """Whole numbers, and the scales that give `table` back. Values along `axis` share a scale."""
    largest = abs(table).max(axis=axis, keepdims=True)
    scales = (np.maximum(largest, 1e-20) / np.iinfo(dtype).max).astype(np.float32)
    return np.rint(table / scales).astype(dtype), scales
