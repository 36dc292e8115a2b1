"""The kernel that `fit` runs, against the posterior enumerated from the NumPyro model."""

from functools import partial
from inspect import unwrap

import jax
import numpy as np
import pytest
from scipy import stats
from tiny_epochs import tiny

from storyweave.sampler import counts, gibbs, kernel, split_merge, switches
from storyweave.sampler.block import CPU_OPTIONS
from storyweave.sampler.kernel import Schedule, advance
from storyweave.sampler.placement import Outcome, run_together

DRAWS = 3000
LEVEL = 1e-4  # of each chi-squared test; the seeds are fixed

EPOCHS = {
    "raw text": partial(tiny, ("LPab", "MOb", "LQc", "Nad"), embedded=True),
    "no history": partial(tiny, ("La", "Mb", "La", "Pb", "a"), history=False, embedded=True),
    # The first document fills two rows, with its long run of one word across both.
    "repeats": partial(tiny, ("LLLPPPPOOaaaaaaaaab", "Mabb", "LLc")),
}
MOVES = {
    "sweeps": Schedule(rounds=3, regroupings=None),
    "splits and merges": Schedule(rounds=5, sweeps=0),
}


def run(epoch, states, schedule, function=advance):
    block = jax.device_put(epoch.packed.block)
    seeds = np.random.SeedSequence(0).generate_state(2 * len(states)).reshape(-1, 2)
    step = partial(function, schedule=schedule, repeats=epoch.packed.repeats)
    return np.array(
        [epoch.read(step(seed, block, state)[0]) for seed, state in zip(seeds, states, strict=True)]
    )


def exact_draws(epoch):
    numbers = np.random.default_rng(0).choice(len(epoch.posterior), DRAWS, p=epoch.posterior)
    return [epoch.state(number) for number in numbers]


def smallest_p_value(epoch, draws):
    """Over the storylines jointly, each keyword's switches, their total, and the whole state."""
    states, documents = np.hstack([epoch.storylines, epoch.topical]), epoch.storylines.shape[1]
    both = np.vstack([states, draws])
    views = [both, both[:, :documents], both[:, :documents].max(axis=1), both[:, documents:].sum(axis=1)]
    p_values = []
    for view in [*views, *both.T[documents:]]:
        cells = np.unique(view, axis=0, return_inverse=True)[1].ravel()
        expected = np.bincount(cells[: len(states)], epoch.posterior, cells.max() + 1) * len(draws)
        observed = np.bincount(cells[len(states) :], minlength=len(expected))
        assert not observed[expected == 0].any()
        pooled = np.unique(np.where(expected >= 5, np.arange(len(expected)), -1), return_inverse=True)[1]
        p_values.append(stats.chisquare(np.bincount(pooled, observed), np.bincount(pooled, expected)).pvalue)
    return np.nanmin(p_values)


@pytest.mark.parametrize("name", EPOCHS)
def test_independent_chains_reach_the_exact_posterior(name):
    epoch = EPOCHS[name]()
    draws = run(epoch, [epoch.packed.unplaced()] * DRAWS, Schedule(rounds=12))
    assert smallest_p_value(epoch, draws) > LEVEL


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("name", EPOCHS)
def test_each_move_keeps_the_exact_posterior(name, move):
    epoch = EPOCHS[name]()
    starts = exact_draws(epoch)
    draws = run(epoch, starts, MOVES[move])
    moved = (draws != [epoch.read(start) for start in starts])[:, : epoch.storylines.shape[1]].any(axis=1)
    assert moved.mean() > 0.2
    assert smallest_p_value(epoch, draws) > LEVEL


def test_slots_in_several_bands_reach_it_too(monkeypatch):
    for module in counts, gibbs:
        monkeypatch.setattr(module, "LANES", 2)
    epoch = EPOCHS["raw text"]()
    draws = run(epoch, [epoch.packed.unplaced()] * DRAWS, Schedule(rounds=12), traced_anew())
    assert smallest_p_value(epoch, draws) > LEVEL


def traced_anew():
    return jax.jit(partial(unwrap(kernel.advance)), static_argnames="repeats", compiler_options=CPU_OPTIONS)


def one_document_too_many(count):
    return lambda *arguments: (found := count(*arguments))._replace(sizes=found.sizes.at[0].add(1))


@pytest.mark.parametrize(
    ("move", "owner", "name", "spoil"),
    [
        ("sweeps", kernel, "tally", one_document_too_many),
        ("sweeps", switches.Tangent, "log_acceptance", lambda _: lambda *_: 0.0),
        ("splits and merges", split_merge, "prior_counts", one_document_too_many),
    ],
    ids=["a wrong count in sweeps", "no correction of the tangent", "a wrong count in splits"],
)
def test_a_wrong_kernel_fails(monkeypatch, move, owner, name, spoil):
    monkeypatch.setattr(owner, name, spoil(getattr(owner, name)))
    epoch = EPOCHS["repeats" if name == "log_acceptance" else "raw text"]()
    assert smallest_p_value(epoch, run(epoch, exact_draws(epoch), MOVES[move], traced_anew())) < LEVEL / 100


def test_a_batch_of_blocks_gives_what_each_gives_alone():
    blocks = [EPOCHS[name]().packed for name in ("raw text", "no history", "raw text")]
    seeds = list(np.random.SeedSequence(1).generate_state(2 * len(blocks)).reshape(-1, 2))
    for seed, packed, together in zip(seeds, blocks, run_together(seeds, blocks, Schedule(3)), strict=True):
        alone = Outcome.of(
            packed, *advance(seed, packed.block, packed.unplaced(), Schedule(3), repeats=False)
        )
        np.testing.assert_array_equal(together.slots, alone.slots)
        np.testing.assert_array_equal(together.topical, alone.topical)
        np.testing.assert_allclose(together.scores, alone.scores, atol=1e-4)
