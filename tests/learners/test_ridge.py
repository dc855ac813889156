import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftkeep.learners.expansion import UNIT, Expansion
from driftkeep.learners.gram import Gram, column_sums
from driftkeep.learners.metric import Metric, Spread, Summed, Unsummed
from driftkeep.learners.predictor import Predictor, span
from driftkeep.learners.ridge import Group, Ridge
from driftkeep.windows import WHOLE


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
    np.testing.assert_array_equal(gram.state()["products"], (rows.T @ rows)[np.triu_indices(6)])


@pytest.mark.parametrize("count", [0, 1, 4, 7])
def test_products_and_sums_match_their_plain_twins_in_any_batch(count):
    rows, basis = np.split(np.random.default_rng(0).random((count + 3, 70), np.float32), [count])
    project = Predictor("", np.asarray, basis, 0, *[None] * 5).project
    np.testing.assert_allclose(found := project(rows), rows @ basis.T, rtol=1e-5)
    assert all((project(row[None]) == found[n]).all() for n, row in enumerate(rows))
    whole = np.random.default_rng(0).integers(16_000, size=(700 * count, 3))
    np.testing.assert_array_equal(column_sums(whole.astype(np.float32)), whole.sum(axis=0))


def test_values_that_are_computable_do_not_depend_on_the_missing_features():
    layer, available = Expansion(50, 60, seed=1), np.arange(50) % 4 > 0
    x, other = np.random.default_rng(0).normal(size=(2, 200, 50))
    unchanged = (layer(x) == layer(np.where(available, x, other))).all(axis=0)
    np.testing.assert_array_equal(layer.computable(available), unchanged)


def test_releasing_rows_leaves_their_spread_about_their_mean():
    rows, gram = np.random.default_rng(0).integers(0, 99, (30, 4)), Gram(4)
    gram.add(rows.astype(np.float32))
    gram.release(rows.sum(axis=0), 30)
    expected = np.tril(30 * np.cov(rows.T, bias=True))
    np.testing.assert_allclose(np.tril(gram.lower()), expected, atol=0.51)


def test_the_span_keeps_the_differences_of_plain_discriminant_distances():
    random, ridge = np.random.default_rng(0), Ridge(6, seed=0, width=20)
    x = random.normal(size=(3, 2, 40, 6)) + random.normal(size=(3, 2, 1, 6))
    values = ridge.layer(x.reshape(-1, 6)).astype(float).reshape(3, 2, 40, 20)
    ridge.gram(WHOLE).add(values.reshape(-1, 20).astype(np.float32))
    groups = [Group(label, own.sum(axis=0), 40) for label in range(3) for own in values[label]]
    classes = values.mean(axis=(1, 2), keepdims=True)
    within = (values - classes).reshape(-1, 20)
    people = (values.mean(axis=2, keepdims=True) - classes).reshape(-1, 20) * 40**0.5
    spread = within.T @ within + 2 * (people.T @ people + np.diag(np.square(people).sum(axis=0)))
    spread = (spread + np.eye(20) * 25 * UNIT**2) / 290 + np.eye(20) * 0.05 * UNIT**2
    means = np.vstack([classes[:, 0, 0], values[0].mean(axis=1)])
    gaps = values[1, 0, :, None] - means
    plain = np.einsum("npi,ij,npj->np", gaps, np.linalg.inv(spread), gaps)
    basis, centre, points = span(ridge.solve(WHOLE, np.ones(6, bool), groups).directions(means), 3)
    found = np.square((values[1, 0] @ basis.T - centre)[:, None] - points).sum(axis=2)
    np.testing.assert_allclose(found - found[:, :1], plain - plain[:, :1], atol=0.03)


@pytest.mark.parametrize("rows", [1, 5, 40])
def test_few_rows_give_the_distances_that_the_whole_factor_gives(rows):
    random, layer = np.random.default_rng(rows), Expansion(60, 200, seed=0)
    values = layer(random.normal(size=(rows, 60)).repeat(2, axis=0)[:rows]).astype(float)
    less, more = values.sum(axis=0, keepdims=True) / rows**0.5, values[:1] - values[-1:]
    spread = Spread(
        0.02,
        Summed(np.asfortranarray(values.T @ values)),
        less,
        more.astype("f4"),
        random.uniform(50, 99, 200),
        rows,
    )
    few, whole = (Metric(layer, np.arange(200), own) for own in (spread, spread._replace(rows=999)))
    assert np.triu(few.root(), 1).any() == (rows > 2)
    means = layer(random.normal(size=(6, 60)))
    (quick, weights), (plain, its) = (own.directions(means).swapaxes(0, 1) for own in (few, whole))
    np.testing.assert_allclose(quick @ quick.T, plain @ plain.T, rtol=1e-3, atol=1e-2)
    np.testing.assert_allclose(weights, its, atol=1e-4)
    np.testing.assert_allclose(few.root() @ quick.T, means.T, atol=1e-2)
    for summed, count in ((few, rows), (whole, 999)):
        unsummed = spread._replace(total=Unsummed(values), rows=count)
        np.testing.assert_array_equal(Metric(layer, np.arange(200), unsummed).root(), summed.root())


def test_mixing_and_adapting_match_their_plain_twins():
    random, owners = np.random.default_rng(0), np.array([0, 1, 2, 1, 1])
    rows, points = (random.normal(0, 2, (n, 4)).astype(np.float32) for n in (30, 5))
    weights, trust = random.random(5), random.random(30)
    predictor = Predictor("abc", None, None, None, points, owners, weights, 3, 1.7)
    squares = np.square(rows[:, None] - points)
    misfits = (4 + squares[..., :3].sum(axis=2).min(axis=1, keepdims=True)) / 7
    chances = weights * np.exp(-squares.sum(axis=2) / (3.4 * (0.5 + misfits))) @ np.eye(3)[owners]
    expected = chances / chances.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(predictor.probabilities(rows), expected, atol=1e-5)

    best = expected.argmax(axis=1)
    nearest = np.where(owners == best[:, None], squares.sum(axis=2), np.inf).argmin(axis=1)
    shares = np.eye(3)[best].T * trust
    steps, counts = shares @ (rows - points[nearest]), shares.sum(axis=1, keepdims=True)
    common = (steps / (counts + 20)).sum(axis=0) / ((counts / (counts + 20)).sum() + 2)
    shifts = common + 0.7 * (2 / 3) ** 2 * (steps - counts * common) / (counts + 20) * [1, 1, 1, 0]
    adapted = predictor.adapted(rows, best, trust).points
    np.testing.assert_allclose(adapted, points + shifts[owners], atol=1e-5)
