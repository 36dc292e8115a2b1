"""The specification's distributions draw what their densities say."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from storyweave.spec.distributions import AroundCentres, DirichletCategorical, Restaurant

DRAWS = 20_000


@pytest.mark.parametrize(
    ("make", "values"),
    [
        (lambda: Restaurant(jnp.array([0.5, 1.5]), 0.8, 3), 5),
        (
            lambda: DirichletCategorical(jnp.array([[0.2, 0.5, 1.0], [2.0, 0.3, 0.3]]), jnp.array([0, 1, 0])),
            3,
        ),
    ],
)
def test_draws_follow_the_density(make, values):
    distribution, outcomes = make(), jnp.array(list(itertools.product(range(values), repeat=3)))
    probabilities = np.exp(np.asarray(jax.vmap(distribution.log_prob)(outcomes), float))
    draws = np.asarray(distribution.sample(jax.random.PRNGKey(0), (DRAWS,)))
    observed = np.bincount(np.ravel_multi_index(draws.T, [values] * 3), minlength=len(outcomes))
    possible = probabilities > 0
    assert probabilities[possible].sum() == pytest.approx(1, abs=1e-5)
    assert not observed[~possible].any()
    expected = DRAWS * probabilities[possible] / probabilities[possible].sum()
    assert stats.chisquare(observed[possible], expected).pvalue > 1e-4


def test_outcomes_around_one_centre_are_jointly_normal():
    means, precisions = np.array([[1.0, -2.0], [0.5, 0.0], [9.0, 9.0]]), np.array([0.5, 4.0, 1.0])
    groups = np.array([0, 1, 0, 0])
    distribution = AroundCentres(*map(jnp.asarray, (means, precisions, groups)))
    covariance = np.eye(4) + (groups[:, None] == groups) / precisions[groups]
    draws = np.asarray(distribution.sample(jax.random.PRNGKey(0), (DRAWS,)))
    residuals = draws - means[groups].T

    expected = stats.multivariate_normal(cov=covariance).logpdf(residuals[:50]).sum(axis=1)
    np.testing.assert_allclose(jax.vmap(distribution.log_prob)(draws[:50]), expected, rtol=1e-5)
    np.testing.assert_allclose(residuals.mean(axis=0), 0, atol=0.05)
    np.testing.assert_allclose(
        np.cov(residuals.reshape(DRAWS, -1).T), np.kron(np.eye(2), covariance), atol=0.1
    )
