import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import erf

from driftkeep._support.compiled import kernel
from driftkeep.theory import LVQ, Committee, DivergenceWarning
from driftkeep.theory.draws import chi_square, normal, streams_for

START = {"R": [[0.3, 0], [0.05, 0.2]], "Q": [[0.5, 0.1], [0.1, 0.4]]}
EVERYTHING = {"delta": 0.1, "gamma": 0.05, "noise": 0.3}


def figures(curves):
    """For each run, the last error and overlaps."""
    return np.column_stack(
        [each[:, -1].reshape(len(each), -1) for each in (curves.error, curves.R, curves.Q)]
    )


def assert_same_mean_and_variance(one, other):
    for power in (1, 2):
        a, b = (x if power == 1 else (x - x.mean(axis=0)) ** 2 for x in (one, other))
        standard_error = np.sqrt(a.var(axis=0) / len(a) + b.var(axis=0) / len(b))
        assert (abs(a.mean(axis=0) - b.mean(axis=0)) <= 4.5 * standard_error + 1e-12).all()


def numpy_runs(machine, n, steps, runs):
    """The model as it is defined, for all runs at once. Gives the last R and Q."""
    rng, (K, M), c = np.random.default_rng(0), machine.R.shape, 1 - machine.delta / n
    L = np.linalg.cholesky(machine.Q - machine.R @ machine.R.T)
    W = np.tile(np.hstack([machine.R, L, np.zeros((K, n - K - M))]), (runs, 1, 1))
    B = np.tile(np.eye(M, n), (runs, 1, 1))
    for _ in range(steps):
        x = rng.standard_normal((runs, n, 1))
        h = W @ x
        miss = erf(B @ x / 2**0.5).sum(axis=1) - erf(h / 2**0.5).sum(axis=1)
        miss += machine.settings["noise"] * rng.standard_normal((runs, 1))
        pull = miss[:, None] * (2 / np.pi) ** 0.5 * np.exp(-h * h / 2)
        W = (1 - machine.gamma / n) * W + machine.eta / n * pull * x.mT
        frame, triangle = np.linalg.qr(np.dstack([B.mT, rng.standard_normal((runs, n, M))]))
        frame *= np.sign(np.diagonal(triangle, axis1=1, axis2=2))[:, None]
        B = c * B + (1 - c * c) ** 0.5 * frame[..., M:].mT
    return np.hstack([(W @ B.mT).reshape(runs, -1), (W @ W.mT).reshape(runs, -1)])


@pytest.mark.parametrize(("method", "runs"), [("chain", 16_000), ("explicit", 2000)])
def test_kernels_match_a_plain_loop_at_the_smallest_n(method, runs):
    machine = Committee(eta=1.5, delta=0.5, gamma=0.1, noise=0.3, **START)
    simulated = figures(machine.simulate([2], 7, runs, method=method, jobs=1))[:, 1:]
    assert_same_mean_and_variance(simulated, numpy_runs(machine, 7, 14, 16_000))


@pytest.mark.parametrize(
    ("model", "n"),
    [
        (Committee("erf", **EVERYTHING, **START), 50),
        (Committee("relu", **EVERYTHING, **START), 50),
        (Committee("relu", eta=0.2, **EVERYTHING, **START), 7),
        (Committee("erf", K=3, M=1, start="aligned", **EVERYTHING), 6),
        (Committee("erf", K=1, M=3, delta=1, noise="0:0,4:2"), 8),
        (Committee("erf", R=np.eye(2), Q=np.eye(2), **EVERYTHING), 7),
        (LVQ(delta=0.3, gamma=0.05, variances=(0.4, 0.8), prior="wave:0.3,0.8,3"), 7),
    ],
)
def test_the_chain_matches_explicit_vectors(model, n):
    chain = model.simulate([4], n, 4000, seed=1, jobs=1)
    explicit = model.simulate([4], n, 1000, seed=2, method="explicit", jobs=1)
    assert_same_mean_and_variance(figures(chain), figures(explicit))


@pytest.mark.parametrize(
    "model",
    [
        Committee("erf", delta=0.1, gamma=0.05, noise="wave:0,1,5", **START),
        Committee("relu", eta=0.3, K=3, start="aligned", **EVERYTHING),
        LVQ(delta=0.1, gamma=0.05, variances=(0.4, 0.6), prior=[(4, 0.5), (4, 0.8)]),
    ],
)
def test_runs_at_large_n_follow_the_equations(model):
    alphas = [0, 2, 5, 8]
    simulated, solved = model.simulate(alphas, 5000, 32), model.solve(alphas)
    for name in ("error", "R", "Q"):
        runs = getattr(simulated, name)
        slack = 4.5 * runs.std(axis=0) / 32**0.5 + 1e-12
        assert (abs(runs.mean(axis=0) - getattr(solved, name)) <= slack).all()


@pytest.mark.parametrize(("method", "runs"), [("chain", 5), ("chain", 40), ("explicit", 5)])
def test_the_seed_alone_settles_the_answer(method, runs):
    def errors(alphas=(1, 3), **how):
        machine = Committee(**EVERYTHING)
        return machine.simulate(alphas, 100, runs, method=method, **how).error[:, -1]

    alone = errors(jobs=1)
    assert len(set(alone)) == runs
    assert alone.tolist() == errors(jobs=3).tolist() == errors([0.5, 0.7, 2, 3]).tolist()
    assert not np.isin(errors(seed=1), alone).any()


def test_lanes_give_what_single_runs_give():
    machine = Committee(**EVERYTHING)
    singly, in_lanes = (machine.simulate([0, 3, 1], runs=runs).error for runs in (5, 25))
    assert in_lanes.shape == (25, 3)
    assert singly == pytest.approx(in_lanes[:5], rel=1e-9)


@pytest.mark.parametrize("method", ["chain", "explicit"])
def test_a_run_that_diverges_says_when(method):
    machine = Committee("relu", eta=3)
    with pytest.warns(DivergenceWarning, match="in 3 of 3 runs, first at α = 1"):
        curves = machine.simulate([0.5, 1e6], 1000, 3, method=method)
    assert curves.diverged_at == pytest.approx(1.4, abs=0.4)
    assert np.isnan(curves.error).tolist() == [[False, True]] * 3


def test_drifting_teachers_stay_orthonormal_in_the_fewest_dimensions():
    machine = Committee(eta=0, delta=1, R=np.eye(2), Q=np.eye(2))
    R = machine.simulate(np.arange(0, 5000, 5), 4, 1, method="explicit").R[0]
    assert np.linalg.svd(R, compute_uv=False).max() < 1 + 1e-9
    assert (R**2).mean() == pytest.approx(1 / 4, abs=0.02)


def test_a_table_of_inputs_gives_its_own_error(tmp_path):
    rng = np.random.default_rng(0)
    flat = rng.standard_normal((500, 1)) * rng.uniform(1, 50, 12) + 100
    path = tmp_path / "inputs.csv"
    pl.DataFrame(flat).with_columns(label=pl.lit("a")).write_csv(path, separator=";")
    machine = Committee(eta=0.2)
    from_array, from_file = (machine.simulate([0, 200], inputs=table) for table in (flat, path))
    assert from_file.error == pytest.approx(from_array.error, abs=1e-9)
    # Inputs on one line are soon fitted, though the students stay far from their teachers.
    assert np.median(from_array.error[:, 1]) < 0.01
    assert np.median(from_array.R[:, 1].max(axis=(1, 2))) < 0.5


@kernel
def draws(stream, freedom, count):
    values = np.empty(count)
    for i in range(count):
        stream, values[i] = chi_square(stream, freedom) if freedom else normal(stream)
    return values


@pytest.mark.parametrize("freedom", [0, 1, 2, 3, 46, 10**6])
def test_draws_have_their_distribution_far_into_the_tails(freedom):
    law = stats.chi2(freedom) if freedom else stats.norm()
    shares = np.concatenate([[0, 1e-5, 1e-4, 1e-3], np.linspace(0.005, 0.5, 100)])
    shares = np.concatenate([shares, 1 - shares[-2::-1]])
    values = draws(streams_for(0, range(1))[0], freedom, 2_000_000)
    counts = np.histogram(values, law.ppf(shares))[0]
    assert stats.chisquare(counts, np.diff(shares) * len(values)).pvalue > 1e-3
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 4 / len(values) ** 0.5
