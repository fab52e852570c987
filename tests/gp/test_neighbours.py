"""The neighbour solver against brute force and against the dense solver."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, RationalQuadratic, WhiteKernel
from threadpoolctl import threadpool_limits

from calibrant import GPRegressor
from calibrant.core.errors import InputError
from calibrant.gp.design import Design
from calibrant.gp.family import default_family
from calibrant.gp.neighbours.index import Index
from calibrant.gp.plan import Plan
from calibrant.gp.search.neighbours import left_out_objective
from calibrant.gp.search.objectives import exact_objective
from calibrant.gp.search.prior import with_prior
from calibrant.gp.sites import Sites
from calibrant.gp.solvers.dense import Dense
from calibrant.gp.solvers.neighbours import Neighbours
from calibrant.gp.stationary import Stationary
from calibrant.gp.tuning import tune

CATEGORICAL = np.array([False, False, True])


def mixed_rows(rng, count):
    return np.column_stack([rng.normal(size=(count, 2)), rng.integers(0, 6, count)])


@pytest.mark.parametrize("count", [1, 7, 65, 1500])
@pytest.mark.parametrize("barred", ["nothing", "own group", "own and later groups"])
def test_the_index_finds_the_nearest_allowed_rows(count, barred):
    rng = np.random.default_rng(count)
    points, new, caps = mixed_rows(rng, count), mixed_rows(rng, 50), np.array([np.inf, np.inf, 1.0])
    points[:, 0], new[:, 0] = points[:, 0] + 1e9, new[:, 0] + 1e9  # beyond single precision
    labels, own = rng.integers(0, 5, count), rng.integers(0, 5, 50)
    low, high = {"nothing": (own + 9, own + 9), "own group": (own, own)}.get(barred, (own, own + 9))
    found = Index.build(points, caps).labelled(labels).nearest(new, 10, np.column_stack([low, high]))
    squares = np.minimum((new[:, None] - points) ** 2, caps).sum(axis=2)
    squares[(low[:, None] <= labels) & (labels <= high[:, None])] = np.inf
    squares = np.column_stack([squares, np.full((50, 10), np.inf)])
    assert_allclose(np.take_along_axis(squares, found, axis=1), np.sort(squares)[:, :10], atol=1e-5)


@pytest.mark.parametrize("order", [0, 1, 3, 5])
@pytest.mark.parametrize("count", [1, 45])
def test_with_every_site_as_a_neighbour_it_equals_dense(order, count):
    rng = np.random.default_rng(order)
    X, new, y = mixed_rows(rng, count), mixed_rows(rng, 37), rng.normal(size=count)
    covariance = Stationary(order, 2.0, np.array([0.7, 2.0, 1.5]), 0.0, CATEGORICAL)
    noise = rng.uniform(0.01, 0.2, count)
    near, dense = Neighbours(covariance, X, noise, y, 50), Dense.fit(covariance, X, noise, y)
    assert near.log_likelihood() == pytest.approx(dense.log_likelihood())
    assert_allclose(near.predict(new, True), dense.predict(new, True), atol=1e-10)
    assert_allclose(near.joint_covariance(new), dense.joint_covariance(new), atol=1e-10)
    assert_allclose(near.influence(new), dense.influence(new), atol=1e-10)
    assert_allclose(near.leave_one_out(), dense.leave_one_out(), atol=1e-10)


@pytest.mark.parametrize("grouped", [False, True])
def test_leaving_out_repeated_rows_equals_the_exact_fit(grouped):
    rng = np.random.default_rng(1)
    X, y = rng.integers(0, 5, size=(60, 2)).astype(float), rng.normal(size=60)
    groups = rng.integers(0, 7, 60) if grouped else None
    near, exact = (
        GPRegressor(Matern() + WhiteKernel(0.3), optimize=False, solver=solver).fit(X, y)
        for solver in ("neighbours", "exact")
    )
    assert_allclose(near.leave_one_out(groups), exact.leave_one_out(groups), atol=1e-9)
    assert_allclose(near.predict_left_out(X + 0.1), exact.predict_left_out(X + 0.1), atol=1e-9)


@pytest.mark.parametrize("order", [0, 1, 3, 5])
@pytest.mark.parametrize("kind", ["neighbours", "exact"])
def test_gradients_equal_differences(order, kind):
    rng = np.random.default_rng(2)
    counts = rng.integers(1, 3, 80).astype(float)
    sites = Sites(mixed_rows(rng, 80), counts, rng.normal(size=80), counts - 1, rng.uniform(0, 0.1, 80))
    family = replace(default_family(3, CATEGORICAL), order=order)
    neighbours = np.array([40 + rng.permutation(40)[:9] for _ in range(40)])
    neighbours[::3, -2:] = -1
    near = left_out_objective(sites, family, np.arange(40), neighbours)
    objective = with_prior(near if kind == "neighbours" else exact_objective(sites, family), family)
    theta = np.log([1.5, 0.8, 2.0, 1.2, 0.3])
    assert_allclose(
        objective(theta)[1]()[0], approx_fprime(theta, lambda t: objective(t)[0], 1e-7), atol=1e-4
    )


def test_the_combined_solver_agrees_with_itself_and_leaves_out_no_more_kindly_than_a_refit():
    rng = np.random.default_rng(3)
    X, new = rng.uniform(-2, 2, size=(400, 2)), rng.uniform(-4, 4, size=(20, 2))
    y = X[:, 0] + 0.3 * np.sin(9 * X[:, 1]) + 0.05 * rng.normal(size=400)
    sites = Sites(X, np.ones(400), y, np.zeros(400), 0.0)
    design = Design(
        Stationary(5, 1.0, np.full(2, 3.0), 0.05), Stationary(3, 0.05, np.array([3, 0.3]), 0.003), 8
    )
    solver = design.condition(sites, Plan())
    mean, variance = solver.predict(new, True)
    assert_allclose(solver.joint_covariance(new).diagonal(), variance, atol=1e-9)
    assert_allclose(y @ solver.influence(new), mean, atol=1e-9)
    refits = [design.condition(sites.take(np.delete(np.arange(400), i)), Plan()) for i in range(60)]
    errors = np.array([y[i] - refit.predict(X[i : i + 1], False)[0][0] for i, refit in enumerate(refits)])
    assert 0.98 < np.linalg.norm(solver.leave_one_out(np.arange(60))[0]) / np.linalg.norm(errors) < 1.15


@pytest.fixture(scope="module")
def wavy():
    rng = np.random.default_rng(4)
    X = rng.uniform(size=(4000, 10))
    X[:, 9] = rng.integers(0, 4, 4000)
    y = 50 + np.sin(9 * X[:, 0]) * np.cos(7 * X[:, 1]) + (X[:, 9] == 2) + 0.1 * rng.normal(size=4000)
    return X, y, tune(X[:3000], y[:3000], categorical=np.arange(10) == 9, solver="neighbours")


def test_neighbours_find_the_inputs_that_matter_and_cover_new_rows(wavy):
    X, y, tuned = wavy
    process = tuned.by_neighbours(X[:3000], y[:3000])
    assert {0, 1, 9} <= set(process.columns)
    assert len(process.columns) <= 6
    for local, truth in ((process.predict(X[3000:]), y[3000:]), (process.left_out(), y[:3000])):
        assert np.std(local.mean - truth) < 0.115
        assert np.mean(np.abs(local.mean - truth) < 1.96 * local.std) == pytest.approx(0.95, abs=0.02)


def test_rows_that_are_left_out_have_no_say(wavy):
    X, y, tuned = wavy
    groups, process = np.arange(4000) // 400, tuned.by_neighbours(X, y)
    assert (groups[process.left_out(groups).neighbours] != groups[:, None]).all()


def test_a_prediction_depends_on_neither_threads_nor_the_other_rows(wavy):
    X, y, tuned = wavy
    process = tuned.by_neighbours(X[:1000], y[:1000])
    alone = process.predict(X)
    with threadpool_limits(2):
        assert_array_equal(process.predict(X).mean, alone.mean)
    assert_allclose(process.predict(X[-1:]).mean, alone.mean[-1:], rtol=1e-12)


@pytest.mark.parametrize("rows", [1, 2, 30])
def test_tiny_and_constant_tables(rows):
    X = np.random.default_rng(5).normal(size=(rows, 3))
    mean, std = GPRegressor(solver="neighbours").fit(X, np.full(rows, 7.0)).predict(X + 1e200, True)
    assert_allclose(mean, 7.0)
    assert np.isfinite(std).all()


def test_a_users_kernel_is_fitted_or_refused(wavy):
    X, y = wavy[0][:1500, :2], wavy[1][:1500] - (wavy[0][:1500, 9] == 2)
    model = GPRegressor(ConstantKernel() * Matern(nu=2.5) + WhiteKernel(), solver="neighbours").fit(X, y)
    assert model.summary_.noise_std == pytest.approx(0.1, rel=0.1)
    assert "64 neighbours" in model.summary_.describe()
    with pytest.raises(InputError, match="RBF or Matérn"):
        GPRegressor(RationalQuadratic(), solver="neighbours").fit(X, y)
