"""The detectors' and the smoother's kernels, beside their plain twins."""

import numpy as np
import pytest

from driftkeep.drift import novelty, references, wear
from driftkeep.memory.contexts import MOST_CONTEXTS, Contexts, Renaming
from driftkeep.memory.segment import Concept
from driftkeep.pipeline import glimpses, smoothing


def test_the_novelty_search_matches_its_plain_twin():
    random, columns = np.random.default_rng(0), np.array([0, 2, 3, 5, 6], np.uint32)
    x, table = random.random((200, 7), np.float32), random.random((9, 2, 5), np.float32)
    x[::3, 2] = np.nan
    least = np.nansum(table[:, 1] * (x[:, None, columns] - table[:, 0]) ** 2, axis=2).min(axis=1)
    novelty._strangeness(x.take(columns, 1), table, 0.08, 0, found := np.empty(200))
    np.testing.assert_allclose(found, (least > 0.08) * (1 - 0.5 * (0.08 / least) ** 2), rtol=1e-5)
    assert 0 < np.mean(least > 0.08) < 1


@pytest.mark.parametrize("count", [1, 5, 12, 13, 80])
@pytest.mark.parametrize("code", [-1, 1])
def test_the_nearest_references_match_their_plain_twin(count, code):
    random = np.random.default_rng(count)
    looks, look = random.random((count, 9), np.float32), random.random(9, np.float32)
    codes, look[4] = np.append(1, random.integers(3, size=count - 1)), np.nan
    plain = np.nanmean(np.square(looks - look), axis=1)
    order = [row for row in plain.argsort() if code in (-1, codes[row])]
    nearest, gaps, limit = np.empty((1, 13), int), np.empty((1, 13)), plain[order[0]] + 0.1
    references._nearest(looks, look[None], codes, np.array([code]), limit, nearest, gaps)
    near = [row for row in order if plain[row] <= limit][:12]
    assert nearest[0, :12].tolist() == near + near[:1] * (12 - len(near))
    np.testing.assert_allclose(gaps[0, : len(near)], plain[near], rtol=1e-5)
    for limit in plain.min() * np.array([0.99, 1.01]):
        references._find_near(looks, look[None], limit, 0, found := np.zeros(1, bool))
        assert found[0] == (plain.min() < limit)


def test_the_means_of_glimpses_match_their_plain_twin():
    table, rows = np.random.default_rng(0).random((20, 9), np.float32), np.arange(0, 20, 2)
    found = glimpses.mean_rows(table, rows, np.array([[0, 4], [4, 9]]))
    np.testing.assert_allclose(found, [table[:8:2].mean(0), table[8:18:2].mean(0)], rtol=1e-5)


def test_levels_match_their_plain_twin():
    samples = np.random.default_rng(0).normal(1, 0.01, (4, 6, 50)).astype(np.float32)
    plain = np.stack([samples.mean(axis=2), samples.std(axis=2)], axis=1)[..., 3:]
    np.testing.assert_allclose(wear.levels(samples, np.arange(3, 6)), plain, rtol=1e-4)


def test_stillness_matches_its_plain_twin_in_any_chunks():
    random = np.random.default_rng(0)
    means, spreads = random.normal(0, 0.006, (400, 3)).cumsum(0), random.uniform(0, 0.016, (400, 3))
    levels, plain, first = np.stack([means, spreads], axis=1).astype("f4"), [], 0
    for n, quiet in enumerate(spreads < 0.013):
        if (quiet & (np.ptp(means[first : n + 1], axis=0) < 0.05)).sum() < 2:
            first = n
        plain.append(2.0 * (n + 1 - first) * (quiet.sum() >= 2))
        first = first if plain[-1] else n + 1
    stillness = wear.Stillness()
    assert np.concatenate([stillness(part, 2.0) for part in np.split(levels, 8)]).tolist() == plain
    assert max(plain) > 20


def test_smoothing_matches_a_sum_over_all_paths():
    chances, lengths = np.random.default_rng(0).dirichlet(np.ones(3), 5), np.array([60, 4, 300.0])
    follows, opens = np.array([[0, 5, 0], [1, 0, 2], [0, 0, 0.0]]), np.arange(5) % 3 == 0
    following = (follows + (1 - np.eye(3)) / 2) / (follows.sum(axis=1, keepdims=True) + 1)
    steps = np.diag(1 - 1 / lengths) + following / lengths[:, None]
    powers, floored = np.clip(14 / lengths, 0.55, 1.5), chances + 0.02 / 3
    evidence = np.array([(p / p.max()) ** np.maximum(powers, powers[p.argmax()]) for p in floored])
    marginals = np.zeros((5, 3))
    for path in np.ndindex(*[3] * 5):
        moves = np.where(opens[1:], 1, steps[path[:-1], path[1:]])
        marginals[range(5), path] += evidence[range(5), path].prod() * moves.prod()
    found = smoothing.Chain(lengths, follows, hop=1, weight=1).smooth(chances, opens)
    np.testing.assert_allclose(found, marginals / marginals.sum(axis=1, keepdims=True), rtol=1e-5)


def test_contexts_are_bounded_and_keep_the_first_meanings():
    walking = Concept("walking")
    contexts = Contexts(Renaming(walking, f"name {n}") for n in range(100))
    assert len(contexts.stored) == MOST_CONTEXTS
    assert (contexts.meaning(walking), contexts.meaning(walking, 0)) == ("name 99", "walking")
