"""The chain that also samples μ, against the NumPyro model."""

import jax
import jax.numpy as jnp
import known_epoch as known
import numpy as np
import pytest
from numpyro.infer.util import log_density
from tiny_epochs import EPOCH, SETTINGS, SmallOpening, bags_of, enumerate_posterior, remembered, specification

from storyweave.sampler import posterior as posterior_module
from storyweave.sampler.posterior import Posterior
from storyweave.sampler.rows import with_values
from storyweave.sampler.weight_draws import (
    conjugate_move,
    draw_from_hyperprior,
    draw_weights,
    hamiltonian_move,
)
from storyweave.spec import d2sem as spec


@pytest.fixture(scope="module")
def tiny():
    """An epoch with repeats, embeddings and a dormant storyline: its posterior, and every state of it."""
    embeddings = np.random.default_rng(2).normal(size=(4, 2)).astype(np.float32)
    embeddings[-1] = 0
    opening = SmallOpening.of(
        remembered(2), EPOCH, bags_of(("LLPaab", "MOb", "LQ", "Nd"), embeddings), SETTINGS
    )
    plan = opening.plan()
    posterior = Posterior.of(opening, plan, plan.jobs[0])
    entries = np.flatnonzero(posterior.switched)
    storylines, topical, _ = enumerate_posterior(opening, plan.priors, entries)
    counts = np.tile(posterior.counts.data.astype(np.float32), (len(topical), 1))
    counts[:, entries] = topical
    draws = [
        posterior.unplaced()._replace(slots=slots, topical=with_values(posterior.counts, values))
        for slots, values in zip(storylines, counts, strict=True)
    ]
    return posterior, draws, specification(opening, plan.priors)


def test_the_log_joint_is_the_specifications(tiny):
    posterior, draws, (arguments, data) = tiny
    rng, occurrences = np.random.default_rng(0), posterior.counts.data[posterior.switched]
    repeats = np.concatenate([np.arange(count) for count in occurrences])

    @jax.jit
    def given_weights(sites):
        total, trace = log_density(spec.epoch_model, arguments, {}, jax.tree.map(jnp.asarray, data) | sites)
        return total - trace["content_weights"]["fn"].log_prob(sites["content_weights"])

    for number in rng.choice(len(draws), 100):
        draw = draws[number]._replace(weights=draw_from_hyperprior(rng, posterior.means))
        sites = {
            "storylines": draw.slots,
            "switches": (repeats >= np.repeat(draw.topical.data[posterior.switched], occurrences)).astype(
                int
            ),
            "content_weights": np.where(posterior.means > 0, draw.weights, 1.0),
        }
        assert posterior.log_joint(draw) == pytest.approx(float(given_weights(sites)), abs=1e-3)
        gaps = draw._replace(slots=np.where(draw.slots < 2, draw.slots, 20 - 2 * draw.slots))
        assert posterior.log_joint(gaps) == pytest.approx(posterior.log_joint(draw))


def test_an_overflowed_state_is_dropped_and_the_round_is_given_more_slots(monkeypatch):
    epoch, slots = known.KnownEpoch(5, (1, 1, 1, 12)), []
    posterior, start = epoch.read(epoch.simulate(np.random.default_rng(0)))

    def overflowing_once(seed, block, state, *_, **__):
        slots.append(block.popularity.size)
        spoiled = state._replace(slots=state.slots + 7, overflowed=True)
        return spoiled if len(slots) == 1 else state, None

    monkeypatch.setattr(posterior_module, "advance", overflowing_once)
    end = posterior.step_as_fit(np.random.default_rng(0), start)
    np.testing.assert_array_equal(end.slots, start.slots)
    np.testing.assert_array_equal(end.topical.data, start.topical.data)
    posterior.step_as_fit(np.random.default_rng(0), end)
    assert slots[0] < slots[1] == slots[2]


@pytest.fixture(scope="module")
def nuts():
    epoch, sites = known.collinear_epoch()
    return epoch, sites, known.log_weights_by_nuts(epoch, sites, 1000)


@pytest.mark.parametrize(("move", "draws"), [(conjugate_move, 8000), (hamiltonian_move, 1000)])
def test_each_move_of_the_weights_agrees_with_nuts(nuts, move, draws):
    epoch, sites, reference = nuts
    scores = known.z_scores(reference, known.log_weights_by(move, epoch, sites, draws))
    assert np.abs(scores).max() < known.z_limit(scores)


def test_the_weights_mix_where_lags_are_nearly_equal(nuts):
    assert known.sample_sizes(known.log_weights_by(draw_weights, *nuts[:2], 500)).min() > 150


@pytest.mark.parametrize("kind", [Posterior, known.IgnoresSwitches])
def test_only_the_right_kernel_passes_gewekes_test(kind):
    scores = known.geweke(400, kind)
    assert (np.abs(scores).max() < known.z_limit(scores)) == (kind is Posterior)


def test_intervals_are_calibrated():
    calibration = known.calibrate(6)
    assert not calibration.outside_band
    assert calibration.coverage.mean() == pytest.approx(0.9, abs=0.07)
