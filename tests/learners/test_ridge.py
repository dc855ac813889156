import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from states import same

from driftkeep import InputError
from driftkeep.contract import Problem, Source
from driftkeep.learners.discriminant import Discriminant
from driftkeep.learners.expansion import UNIT, Expansion
from driftkeep.learners.gram import Gram
from driftkeep.learners.prototypes import Prototypes
from driftkeep.learners.ridge import Ridge, RidgeRegression

CENTRES = {"a": [1, 0, 0, 0], "b": [0, 1, 0, 0], "c": [0, 0, 1, 0]}


def cloud(label, rows, seed=0, shift=0.0):
    noise = np.random.default_rng([seed, ord(label)]).normal(0, 0.25, (rows, 4))
    return (noise + CENTRES[label] + shift).astype(np.float32), np.full(rows, label, object)


@pytest.mark.parametrize("features", [5, 50])
def test_expansion_matches_its_plain_twin(features):
    layer = Expansion(features, 30, seed=1)
    x = np.random.default_rng(0).normal(0, 30, (20, features)).astype(np.float32)
    whole = np.rint(np.clip(x, -64, 64) * UNIT)
    folded = np.zeros((20, min(features, 20)))
    for column in range(features):
        folded[:, column % folded.shape[1]] += whole[:, column]
    units = np.maximum((whole[:, layer.inputs] * layer.signs).sum(axis=2) + layer.biases, 0)
    np.testing.assert_array_equal(layer(x), np.hstack([folded, units]))


@settings(deadline=None, derandomize=True, max_examples=15)
@given(st.sampled_from([3, 100, 3000]), st.lists(st.integers(0, 5000), max_size=4))
def test_gram_is_exact_for_any_size_of_value_and_any_chunking(largest, chunks):
    rows = np.random.default_rng(largest).integers(-largest, largest, (sum(chunks), 6))
    gram = Gram(6)
    for chunk in np.split(rows.astype(np.float32), np.cumsum(chunks, dtype=int)):
        gram.add(chunk)
    np.testing.assert_array_equal(gram.packed(), (rows.T @ rows)[np.triu_indices(6)])


def test_prototypes_match_their_plain_twin():
    random = np.random.default_rng(0)
    classes = [(random.normal(size=(n, 3)), np.log(random.dirichlet(np.ones(n)))) for n in (1, 4)]
    rows = random.normal(0, 2, (9, 3)).astype(np.float32)
    squares = [np.square(rows[:, None] - points).sum(axis=2) for points, _ in classes]
    least = np.hstack(squares).min(axis=1, keepdims=True)
    spread = 1.8 * np.sqrt(2) * (4 + least) / (4 + np.minimum(least, 1))
    pairs = zip(squares, classes, strict=True)
    plain = np.column_stack([np.exp(w - s / (2 * spread)).sum(axis=1) for s, (_, w) in pairs])
    found = Prototypes(classes).probabilities(rows)
    np.testing.assert_allclose(found, plain / plain.sum(axis=1, keepdims=True), rtol=1e-4)


def test_projected_means_lie_as_far_apart_as_the_spread_within_classes_says():
    random = np.random.default_rng(0)
    rows = [UNIT * (random.normal(size=(5000, 3)) * [1, 2, 3] + shift) for shift in (0, [0, 6, 0])]
    everything, sums = np.vstack(rows), np.array([part.sum(axis=0) for part in rows])
    project = Discriminant(np.asfortranarray(everything.T @ everything), sums, np.full(2, 5000))
    assert np.ptp(project(sums / 5000)) == pytest.approx(3, rel=0.03)


def test_the_order_of_classes_changes_nothing():
    answers = []
    for order in ("abc", "cba"):
        ridge = Ridge(Problem(4))
        for label in order:
            ridge.learn(*cloud(label, 200))
            ridge.predict(cloud("a", 3)[0])
            ridge.end_stage()
        answers.append(ridge.predict_proba(cloud("b", 50, seed=1)[0]))
    np.testing.assert_array_equal(*answers)


def test_a_rare_class_is_not_drowned():
    ridge = Ridge(Problem(4))
    ridge.learn(*cloud("a", 20_000))
    ridge.learn(*cloud("b", 20))
    assert np.mean(ridge.predict(cloud("b", 500, seed=1)[0]) == "b") > 0.9


def test_a_new_class_is_answered_before_the_stage_ends():
    ridge = Ridge(Problem(4))
    for label in "ab":
        ridge.learn(*cloud(label, 2000))
    ridge.predict(cloud("a", 1)[0])
    ridge.learn(*cloud("c", 8))
    assert np.mean(ridge.predict(cloud("c", 200, seed=1)[0]) == "c") > 0.9


def test_own_labels_count_for_the_subject_alone():
    ridge, between = Ridge(Problem(4)), np.array([-0.7, 0.7, 0, 0])
    for label in "ab":
        ridge.learn(*cloud(label, 3000), Source("others"))
    ridge.learn(*cloud("a", 40, shift=between), Source("own"))
    ridge.learn(*cloud("b", 40, shift=between), Source("own"))
    probe = cloud("a", 300, seed=1, shift=between)[0]
    own, others = (np.mean(ridge.predict(probe, who) == "a") for who in ("own", "others"))
    assert own > others + 0.2


def test_unlearning_and_absorbing_are_exact():
    alone, other, both = (Ridge(Problem(4)) for _ in range(3))
    for learners, label in (((alone, both), "a"), ((other, both), "b")):
        for learner in learners:
            learner.learn(*cloud(label, 300), Source(label))
    before = alone.state()
    alone.absorb(other)
    assert same(alone.state(), both.state())
    both.unlearn(cloud("b", 300)[0], "b", Source("b"))
    assert same(both.state(), before)
    assert both.classes == ["a"]


def test_too_many_classes_are_refused():
    with pytest.raises(InputError, match="classes"):
        Ridge(Problem(4)).learn(np.zeros((3000, 4), np.float32), np.arange(3000).astype(str))


def test_regression_fits_a_curve():
    x = np.random.default_rng(0).normal(size=(4000, 4)).astype(np.float32)
    y = 100 + 10 * abs(x[:, 0] + x[:, 1])
    ridge = RidgeRegression(Problem(4, "regression"))
    ridge.learn(x[:3000], y[:3000])
    assert np.std(ridge.predict(x[3000:]) - y[3000:]) < 0.1 * np.std(y)
