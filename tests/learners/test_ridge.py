import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from states import same

from driftkeep import InputError
from driftkeep.contract import Problem, Source
from driftkeep.learners.discriminant import Discriminant, _project, spread_factor
from driftkeep.learners.expansion import UNIT, Expansion
from driftkeep.learners.gram import Gram
from driftkeep.learners.prototypes import Prototypes
from driftkeep.learners.ridge import Ridge, RidgeRegression
from driftkeep.learners.sums import Total, column_sums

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
        gram.add(chunk[::-1], sign=-1)
        gram.add(chunk)
    np.testing.assert_array_equal(gram.packed(), (rows.T @ rows)[np.triu_indices(6)])


@pytest.mark.parametrize("count", [0, 1, 4, 7])
def test_products_and_sums_match_their_plain_twins_in_any_batch(count):
    rows, basis = np.split(np.random.default_rng(0).random((count + 3, 70), np.float32), [count])
    np.testing.assert_allclose(found := _project(rows, basis), rows @ basis.T, rtol=1e-5)
    assert all((_project(row[None], basis) == found[n]).all() for n, row in enumerate(rows))
    np.testing.assert_allclose(column_sums(rows), rows.sum(axis=0, dtype=float))


def plain_clouds(totals):
    everyone, *own = [total.sum / total.count for total in totals]
    if not own:
        return everyone[None], np.ones(1)
    counts = np.array([total.count for total in totals[1:]])
    weights = counts * 0.5 ** np.arange(len(counts))
    usual = (weights @ own + 4 * everyone) / (weights.sum() + 4)
    own = (counts[:, None] * own + 4 * usual) / (counts[:, None] + 4)
    return np.vstack([own, everyone]), np.append(0.8 * weights / weights.sum(), 0.2)


def test_prototypes_match_their_plain_twin_as_totals_and_directions_are_added():
    random = np.random.default_rng(0)
    classes = [[Total(random.normal(0, 9, 6), 3 + k) for k in range(n)] for n in (1, 4, 9)]
    means = np.array([totals[0].mean for totals in classes])
    project = Discriminant(np.eye(6, dtype=np.float32), means)
    prototypes, rows = Prototypes(project, 3), random.normal(0, 2, (9, 6)).astype(np.float32)
    for column, totals in enumerate(classes):
        prototypes.place(column, totals)
    prototypes.probabilities(rows)
    classes[1][2].sum, classes[1][2].count = random.normal(0, 20, 6), 11
    prototypes.place(1, classes[1])
    project.include(classes[1][2].mean)
    assert project.dimensions == 3

    clouds = [plain_clouds(totals) for totals in classes]
    squares = [
        np.square(project(rows)[:, None] - project(points)).sum(axis=2) for points, _ in clouds
    ]
    least = np.hstack(squares).min(axis=1, keepdims=True)
    spread = 1.8 * np.sqrt(3) * (4 + least) / (4 + np.minimum(least, 2))
    pairs = zip(squares, clouds, strict=True)
    plain = np.column_stack([np.exp(-s / (2 * spread)) @ w for s, (_, w) in pairs])
    found = prototypes.probabilities(rows)
    np.testing.assert_allclose(found, plain / plain.sum(axis=1, keepdims=True), rtol=1e-4)


def test_huge_features_that_all_move_together_can_be_solved():
    x = np.random.default_rng(0).choice([-64, 64], (3000, 1)) * np.ones(2000, np.float32)
    x[:1500, :40] = 0
    ridge = Ridge(Problem(2000))
    ridge.learn(x, labels := np.repeat(["a", "b"], 1500))
    assert (ridge.predict(x) == labels).all()


def test_classes_that_arrive_between_solves_are_all_answered():
    random, ridge = np.random.default_rng(0), Ridge(Problem(30))
    centres = random.normal(0, 1, (60, 1, 30))
    rows = (centres + random.normal(0, 0.3, (60, 6, 30))).astype(np.float32)
    ridge.learn(random.normal(0, 0.3, (2000, 30)), np.full(2000, "rest"))
    for number, own in enumerate(rows):
        for row in own[:4]:
            ridge.predict(row[None])
            ridge.learn(row[None], np.array([str(number)]))
    assert ridge.predict(rows[:, 5]).tolist() == [str(number) for number in range(60)]


def test_projected_means_lie_as_far_apart_as_the_spread_within_classes_says():
    random = np.random.default_rng(0)
    rows = [UNIT * (random.normal(size=(5000, 3)) * [1, 2, 3] + shift) for shift in (0, [0, 6, 0])]
    everything, sums = np.vstack(rows), np.array([part.sum(axis=0) for part in rows])
    project = Discriminant(
        spread_factor(everything.T @ everything, sums, np.full(2, 5000)), sums / 5000
    )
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


def test_a_relabelled_source_is_answered_before_the_stage_ends():
    ridge = Ridge(Problem(4))
    for label in "ab":
        ridge.learn(*cloud(label, 600), Source("own", label))
    ridge.learn(cloud("c", 30)[0], np.full(30, "a"), Source("own", "c"))
    ridge.predict(cloud("a", 1)[0], "own")
    ridge.relabel(Source("own", "c"), "b")
    assert np.mean(ridge.predict(cloud("c", 100, seed=1)[0], "own") == "b") > 0.9
