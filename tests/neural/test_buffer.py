from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from driftkeep import InputError
from driftkeep.contract import Source
from driftkeep.neural import ReplayBuffer


def numbers(first, last):
    return np.arange(first, last)[:, None]


def kept(buffer, label):
    return [int(row.x[0]) for row in buffer.shelves[label].rows]


def test_every_row_of_a_class_is_equally_likely_whichever_visit_it_came_from():
    times_kept = np.zeros(60)
    for seed in range(1500):
        buffer = ReplayBuffer(10, seed)
        for first, last in [(0, 4), (4, 50), (50, 60)]:
            buffer.add(numbers(first, last), ["walk"] * (last - first))
            buffer.add(numbers(0, 5), ["sit"] * 5)
        times_kept[kept(buffer, "walk")] += 1
    assert times_kept.sum() == 15_000
    assert chisquare(times_kept).pvalue > 0.01


def test_the_rare_class_keeps_its_share_of_a_1000_to_1_stream():
    buffer = ReplayBuffer(50)
    buffer.add(numbers(0, 50_050), (["common"] * 1000 + ["rare"]) * 50)
    assert buffer.counts == {"common": 50, "rare": 50}
    assert Counter(buffer.sample(32)[1]) == {"common": 16, "rare": 16}


def test_classes_are_equally_likely_in_batches_smaller_than_their_number():
    buffer = ReplayBuffer(3)
    buffer.add(numbers(0, 21), np.arange(21) % 7)
    draws = [buffer.sample(2) for _ in range(3000)]
    assert all(np.array_equal(x[:, 0] % 7, y) for x, y in draws)
    assert chisquare(np.bincount(np.concatenate([x[:, 0] for x, _ in draws]))).pvalue > 0.01


def test_the_size_is_flat_from_a_thousand_rows_to_a_million(bench):
    buffer, sizes = ReplayBuffer(20), []
    for rows in (1_000, 999_000):
        buffer.add(np.zeros((rows, 1)), np.arange(rows) % 2)
        sizes.append(len(bench.saved(buffer.state())))
    assert len(buffer) == 40
    assert abs(sizes[1] - sizes[0]) < 32


def test_under_a_budget_every_row_of_a_class_is_still_equally_likely():
    times_kept = np.zeros(30)
    for seed in range(600):
        buffer = ReplayBuffer(seed=seed, budget=12)
        buffer.add(numbers(0, 20), ["walk"] * 20)
        buffer.add(numbers(0, 9), ["sit", "run", "lie"] * 3)
        buffer.add(numbers(20, 30), ["walk"] * 10)
        times_kept[kept(buffer, "walk")] += 1
    assert (len(buffer), times_kept.sum()) == (12, 1800)
    assert chisquare(times_kept).pvalue > 0.01
    with pytest.raises(InputError, match="12 rows can't hold 13 classes"):
        buffer.add(numbers(0, 9), range(9))
    assert len(buffer) == 12


def test_an_outdated_meaning_can_be_relabelled_or_discarded():
    buffer = ReplayBuffer(5)
    buffer.add(numbers(0, 2), ["walk"] * 2, Source("ann", "march"))
    buffer.add(numbers(2, 4), ["walk"] * 2, Source("bob", "march"))
    buffer.add(numbers(4, 5), ["walk"], Source("cy", "march"))
    buffer.relabel(Source("ann", "march"), "limp")
    assert (kept(buffer, "limp"), kept(buffer, "walk")) == ([0, 1], [2, 3, 4])
    buffer.discard("walk", subject="bob")
    assert kept(buffer, "walk") == [4]
    buffer.discard("walk")
    assert buffer.counts == {"limp": 2}


def test_a_restored_buffer_goes_on_with_its_count_and_random_state(bench):
    buffer, twin = ReplayBuffer(5, seed=1), ReplayBuffer()
    buffer.add(numbers(0, 100), ["a"] * 100)
    twin.restore(bench.reopened(buffer.state()))
    for each in (buffer, twin):
        each.add(numbers(100, 200), ["a"] * 100)
    assert np.array_equal(buffer.sample(20)[0], twin.sample(20)[0])


def test_misuse_is_named():
    buffer = ReplayBuffer()
    with pytest.raises(InputError, match="empty"):
        buffer.sample(1)
    with pytest.raises(InputError, match="one label for each"):
        buffer.add(numbers(0, 3), ["a"])
    for listed in ({"source": [Source()] * 2}, {"notes": np.zeros((4, 1))}):
        with pytest.raises(InputError, match="as many as the rows"):
            buffer.add(numbers(0, 3), ["a"] * 3, **listed)
    assert not buffer.counts
    buffer.add(numbers(0, 1), ["a"])
    with pytest.raises(InputError, match=r"shape \(1,\), not \(2,\)"):
        buffer.add(np.zeros((1, 2)), ["a"])
    with pytest.raises(InputError, match="whole number"):
        ReplayBuffer(0)
