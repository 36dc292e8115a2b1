"""The fixed points that learn μ and the corpus-wide values, against optima found another way."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpyro.infer.util import log_density
from scipy import optimize, sparse
from scipy.special import gammaln
from tiny_epochs import EPOCH, SETTINGS, SmallOpening, bags_of, remembered, specification

from storyweave.corpus.bags import CHANNELS, KEYWORDS
from storyweave.sampler.history import BASE, LAGS, History
from storyweave.sampler.hyperparameters import Hyperparameters
from storyweave.sampler.lag_weights import HYPERPRIOR_SHAPE, fit_weights, observe
from storyweave.sampler.popularity import BIRTH, Popularity, fixed_decay
from storyweave.sampler.tables import Storylines, Totals
from storyweave.spec.d2sem import epoch_model


def test_content_weights_are_the_mode_of_the_numpyro_density():
    bags = bags_of(["LLMPPPOaaabbbbbbccccccc", "LLLLQNNNaaaad"])
    opening = SmallOpening.of(remembered(0), EPOCH, bags, SETTINGS)
    (past, hyper, *rest), data = specification(opening, opening.priors(np.arange(2)))
    hyper, present = hyper._replace(weight_shape=HYPERPRIOR_SHAPE), hyper.weight_means > 0
    given = jax.tree.map(jnp.asarray, data | {"storylines": np.arange(2), "switches": 0 * data["keywords"]})

    @jax.jit
    @jax.value_and_grad
    def cost(logs):
        sites = given | {"content_weights": jnp.exp(logs).reshape(present.shape)}
        return -log_density(epoch_model, (past, hyper, *rest), {}, sites)[0] - logs.sum()

    best = optimize.minimize(
        lambda x: tuple(np.array(v, float) for v in cost(x)), np.zeros(present.size), jac=True
    )
    expected = present * np.exp(best.x).reshape(present.shape)
    history, _ = opening.history(opening.memory.storylines, opening.memory.events)
    weights = fit_weights(observe(history, opening.batch.counts, opening.batch.base), hyper.weight_means)
    assert weights == pytest.approx(expected, rel=0.02)
    assert hyper.weight_means != pytest.approx(expected, rel=0.3)


WORDS, STORYLINES = 40, 100
WORD_CHANNELS = np.repeat(np.arange(len(CHANNELS)), WORDS).astype(np.int8)
UNIFORM = np.full(len(WORD_CHANNELS), 1 / WORDS)


def two_lags(evidence):
    """A history whose sources share no words: lag 1 has a channel's first 15, and lag 2 the next 15."""
    lags = np.tile([np.arange(WORDS) // 15 == lag for lag in range(2)], (STORYLINES, len(CHANNELS))) / 15
    shares, held = np.zeros((2, STORYLINES, len(CHANNELS), 4))
    shares[..., BASE], held[..., LAGS] = 1, evidence
    owners, sources = np.divmod(np.arange(2 * STORYLINES), 2)
    return History(
        sparse.csr_array(lags), owners, sources + 1, np.ones((len(lags), 4)), shares, held, WORD_CHANNELS
    )


def observed_under(history, weights, rng):
    words, base_weights = history.mix(weights)
    priors = (words.toarray() + base_weights[:, WORD_CHANNELS] * UNIFORM).reshape(-1, WORDS)
    counts = rng.multinomial(300, [rng.dirichlet(prior) for prior in priors])
    return observe(history, sparse.csr_array(counts.reshape(STORYLINES, -1)), UNIFORM)


def learned_profile(hyper, history, planted, epochs):
    rng = np.random.default_rng(0)
    for _ in range(epochs):
        weights = rng.gamma(HYPERPRIOR_SHAPE, np.divide(planted, HYPERPRIOR_SHAPE), history.evidence.shape)
        observed, means = (
            observed_under(history, weights, rng),
            hyper.pooled_weights(history.evidence, np.ones(4)),
        )
        hyper = hyper.with_weights(observed, history.evidence, means, fit_weights(observed, means))
    return hyper, hyper.pooled_weights(history.evidence, np.ones(4))[0].mean(axis=0)


def test_the_pooled_profile_finds_the_planted_means_and_recovers_from_a_dead_lag():
    history = two_lags(1e4)
    hyper, weights = learned_profile(Hyperparameters.initial(2), history, [10, 60, 0, 0], 40)
    assert weights[2] / weights[LAGS].sum() == pytest.approx(0.035, rel=0.05)
    _, weights = learned_profile(hyper, history, [10, 15, 45, 0], 40)
    assert weights == pytest.approx([10, 15, 45, 0], rel=0.15)


def test_a_source_is_worth_its_evidence_up_to_the_ceiling():
    profile = np.tile(np.log([0.1, 3, 1, 100]), (len(CHANNELS), 1))
    evidence = np.array([[0, 100, 25, 0], [0, 0, 25, 0], [0, 0, 0, 100], [0, 0, 0, 0]])[:, None].repeat(4, 1)
    weights = replace(Hyperparameters.initial(2), log_profile=profile).pooled_weights(evidence, np.full(4, 7))
    assert weights[:, 0] == pytest.approx(
        np.array([[4.25, 37.5, 5, 0], [2, 0, 20, 0], [5, 0, 0, 50], [7, 0, 0, 0]])
    )


def test_the_concentrations_and_the_switch_are_learned_from_counts():
    rng, newborn = np.random.default_rng(0), np.array([4, 16, 64, 128])
    weights = np.zeros((STORYLINES, len(CHANNELS), 4))
    weights[..., BASE] = newborn
    observed = observed_under(two_lags(1), weights, rng)
    background = np.where(WORD_CHANNELS == KEYWORDS, 300 * STORYLINES / WORDS / 3, 0)
    hyper = Hyperparameters.initial(2).with_counts(observed, np.ones(STORYLINES, bool), background, UNIFORM)
    found = hyper.concentrations(replace(Totals.empty(), word_counts=UNIFORM, word_channels=WORD_CHANNELS))
    assert found.newborn == pytest.approx(newborn, rel=0.05)
    assert found.switch / found.switch.sum() == pytest.approx([0.75, 0.25], abs=0.001)


def popularity_epochs(weights, count):
    """Features and documents of 12 inherited storylines, and then of the epoch's births."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        values = np.pad(rng.dirichlet(np.full(12, 0.5), len(weights)).T, [(0, 2), (0, 2)])
        yield values, np.append(rng.multinomial(200, rng.dirichlet(values[:12, :-2] @ weights)), [1, 2])


def test_popularity_weights_are_the_mode_of_the_restaurant():
    epochs, popularity = list(popularity_epochs([10, 20, 10], 20)), Popularity.initial(3, 5.0)
    for values, documents in epochs:
        popularity = popularity.learned(values, documents, fixed_births=False)
    shapes = np.append(2 * fixed_decay(3), [1, 1])

    def cost(logs):
        weights = np.exp(logs)
        density = np.sum(shapes * (logs - weights / popularity.start))
        for values, documents in epochs:
            alphas = values[:12] @ weights
            total = alphas.sum() + weights[BIRTH]
            density += np.sum(gammaln(alphas + documents[:12]) - gammaln(alphas)) + 2 * logs[BIRTH]
            density -= gammaln(total + documents.sum()) - gammaln(total)
        return -density

    assert popularity.weights == pytest.approx(np.exp(optimize.minimize(cost, np.zeros(5)).x), rel=0.03)


def test_the_hyperprior_does_not_hold_a_distant_lag_down():
    popularity = Popularity.initial(7, 5.0)
    for values, documents in popularity_epochs([50, 0, 0, 0, 0, 0, 50], 30):
        popularity = popularity.learned(values, documents, fixed_births=True)
    assert popularity.weights[6] / popularity.weights[:7].sum() == pytest.approx(0.5, abs=0.04)
    assert popularity.weights[BIRTH] == 5


def test_a_storylines_own_weights_lean_toward_the_lag_that_predicts_it():
    popularity, storylines = Popularity.initial(2, 1.0), Storylines.born(np.arange(2), 2, 0, 0)
    values = np.array([[0.9, 0.1, 0, 0], [0.1, 0.9, 0, 0]])
    tables = popularity.own_tables(storylines, values, np.array([1, 0]))
    # One document makes one table, which the lags share as they share α.
    parts = popularity.weights[:2] * values[:, :2]
    assert tables[:, 0] == pytest.approx(np.array([parts[0] / parts[0].sum(), [0, 0]]))
    assert tables[:, 1] == pytest.approx(parts / (parts.sum() + 1))
    factors = (
        popularity.own_weights(replace(storylines, popularity_tables=tables))[:, :2] / popularity.weights[:2]
    )
    assert factors[0, 0] > factors[0, 1] > 1 > factors[1, 0] > factors[1, 1]
