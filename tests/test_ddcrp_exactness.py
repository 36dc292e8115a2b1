"""The kernel that `fit --model ddcrp` runs, against the posterior enumerated from the NumPyro model."""

from functools import partial
from inspect import unwrap

import jax
import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax
from tiny_windows import after_closed_posts, five_posts, slides

from storyweave.sampler.ddcrp import Values, kernel, likelihoods
from storyweave.sampler.ddcrp.kernel import Links, Schedule
from storyweave.sampler.ddcrp.window import Sample
from storyweave.sampler.placement import run_together

LEVEL = 1e-4  # of each chi-squared test; the seeds are fixed
DRAWS = 4000
WINDOWS = pytest.mark.parametrize("make", [five_posts, after_closed_posts])


def many_chains():
    """Traced anew, so that it sees a spoiled kernel. Each chain runs alone, as on a CPU."""

    def chains(seeds, posts, starts, schedule):
        one = partial(unwrap(kernel.advance), posts=posts, schedule=schedule)
        return jax.lax.map(lambda each: one(each[0], links=each[1]), (seeds, starts))

    return jax.jit(chains)


CHAINS = many_chains()


def run(*arguments):
    return run_with_scores(*arguments)[0]


def run_with_scores(tiny, starts, schedule, chains=CHAINS):
    """From [chains, 2, posts] slots and targets, or from no post placed, to the same."""
    (posts, unplaced), size = tiny.arguments, len(tiny.window.bags)
    links = Links(*(np.repeat(each[None], DRAWS, axis=0) for each in map(np.asarray, unplaced)))
    if starts is not None:
        links.slots[:, :size], links.targets[:, :size] = starts[:, 0], starts[:, 1]
    seeds = np.random.SeedSequence(0).generate_state(2 * DRAWS).reshape(-1, 2)
    ends, scores = jax.device_get(chains(seeds, posts, links, schedule))
    assert not ends.overflowed.any()
    return np.stack([ends.slots[:, :size], ends.targets[:, :size]], axis=1), scores


def exact_draws(tiny):
    states, posterior = tiny.enumerated
    return states[np.random.default_rng(0).choice(len(states), DRAWS, p=posterior)]


def partitions(tiny, states):
    """Each post's inherited storyline, or a label from the first post of its new one."""
    slots, inherited = states[:, 0], len(tiny.window.plan.inherited)
    return np.where(
        slots < inherited, slots, inherited + (slots[:, :, None] == slots[:, None]).argmax(axis=2)
    )


def smallest_p_value(tiny, draws):
    """Over the whole vector of links, the partition, the number of self-links, and each link."""
    states, posterior = tiny.enumerated
    both = np.vstack([states, draws])
    labels, targets = partitions(tiny, both), both[:, 1]
    roots = (targets == np.arange(targets.shape[1])).sum(axis=1)
    p_values = []
    for view in np.hstack([labels, targets]), labels, roots, *targets.T:
        cells = np.unique(view, axis=0, return_inverse=True)[1].ravel()
        expected = np.bincount(cells[: len(states)], posterior, cells.max() + 1) * len(draws)
        observed = np.bincount(cells[len(states) :], minlength=len(expected))
        if observed[expected == 0].any():
            return 0.0
        pooled = np.unique(np.where(expected >= 5, np.arange(len(expected)), -1), return_inverse=True)[1]
        p_values.append(stats.chisquare(np.bincount(pooled, observed), np.bincount(pooled, expected)).pvalue)
    return min(p_values)


def test_the_enumeration_has_all_link_vectors_and_much_of_its_mass_on_cycles():
    states, posterior = five_posts().enumerated
    storylines = [len(set(slots)) for slots in states[:, 0].tolist()]
    assert len(states) == 5**5
    assert 0.2 < posterior[storylines > (states[:, 1] == np.arange(5)).sum(axis=1)].sum() < 0.9


@WINDOWS
def test_independent_chains_reach_the_exact_posterior(make):
    assert smallest_p_value(make(), run(make(), None, Schedule(8))) > LEVEL


@WINDOWS
@pytest.mark.parametrize("group_limit", [16.0, 1.2])
def test_a_sweep_keeps_the_exact_posterior_even_if_it_skips_groups(make, group_limit):
    starts = exact_draws(make())
    draws = run(make(), starts, Schedule(2, group_limit=group_limit))
    assert (partitions(make(), draws) != partitions(make(), starts)).any(axis=1).mean() > 0.4
    assert smallest_p_value(make(), draws) > LEVEL


@WINDOWS
def test_a_group_is_scored_by_its_exact_conditional(make):
    """The first post's, since the sweep has not yet changed the others when it comes to that."""
    tiny, starts = make(), exact_draws(make())
    (states, posterior), scores = tiny.enumerated, run_with_scores(tiny, starts, Schedule(1))[1]

    def other_links(states):
        rejoining = (states[:, 0] < len(tiny.window.plan.inherited)) & (states[:, 1] == np.arange(5))
        return np.where(rejoining, 5 + states[:, 0], states[:, 1])[:, 1:]

    links, labels = other_links(states), partitions(tiny, states)
    for given, found in zip(other_links(starts[:200]), softmax(scores[:200, 0], axis=1), strict=True):
        rows = (links == given).all(axis=1)
        exact = np.bincount(np.unique(labels[rows], axis=0, return_inverse=True)[1].ravel(), posterior[rows])
        np.testing.assert_allclose(np.sort(found)[-len(exact) :], np.sort(exact) / exact.sum(), 2e-3, 1e-7)


def with_a_post_in_the_wrong_slot(tally):
    return lambda words, slots: tally(words, slots.at[4].set(slots[3]))


def with_a_heavier_self_link(weigh):
    return lambda posts, post: weigh(posts, post).at[post].add(0.3)


@pytest.mark.parametrize(
    ("owner", "name", "spoil"),
    [
        (likelihoods.Words, "tally", with_a_post_in_the_wrong_slot),
        (kernel, "log_link_weights", with_a_heavier_self_link),
    ],
)
def test_a_wrong_kernel_fails(monkeypatch, owner, name, spoil):
    monkeypatch.setattr(owner, name, spoil(getattr(owner, name)))
    tiny = five_posts()
    assert smallest_p_value(tiny, run(tiny, exact_draws(tiny), Schedule(2), many_chains())) < LEVEL / 100


@WINDOWS
def test_a_greedy_sweep_leaves_links_that_make_its_storylines(make):
    states, draws = make().enumerated[0], run(make(), exact_draws(make()), Schedule(1, greedy=True))
    possible, found = (
        set(map(bytes, np.hstack([partitions(make(), each), each[:, 1]]).astype(np.int8)))
        for each in (states, draws)
    )
    assert len(found) > 2
    assert found <= possible


def test_the_slides_example_has_its_partition():
    tiny, wanted = slides(), [0, 1, 0, 3]
    states, posterior = tiny.enumerated
    exact = posterior[(partitions(tiny, states) == wanted).all(axis=1)].sum()
    sampled = (partitions(tiny, run(tiny, None, Schedule(4))) == wanted).all(axis=1).mean()
    assert min(exact, sampled) > 0.9
    assert sampled == pytest.approx(exact, abs=4 * np.sqrt(exact * (1 - exact) / DRAWS))


def test_the_evidence_for_the_values_is_the_models():
    """For a self-link, a cycle and two links to a storyline with two closed posts, either of which serves."""
    tiny = after_closed_posts()
    links = np.array([[first, 2, 1, 3, last] for first in (5, 6) for last in (5, 6)])
    evidence = tiny.window.evidence(Sample(np.array([0, 2, 2, 3, 0]), np.array([0, 2, 1, 3, 4])), 5)
    posterior = evidence.with_hyperprior(tiny.window.memory.totals.mean_lengths())
    differences = []
    for values in (
        Values(0.3, 2000.0, np.array([1, 2, 3, 5.0])),
        Values(6.0, 50_000.0, np.array([9, 0.7, 3, 70])),
    ):
        jacobian = np.log([values.self_weight, values.time_scale, *values.concentrations]).sum()
        specified = np.logaddexp.reduce(tiny.log_joints(links, values)[0]) + jacobian
        differences.append(posterior.choose(values).log_density - specified)
    assert differences[0] == pytest.approx(differences[1], abs=0.01)


def test_a_batch_of_blocks_gives_what_each_gives_alone():
    tiny, schedule = after_closed_posts(), Schedule(3)
    seeds = np.random.SeedSequence(0).generate_state(2 * DRAWS).reshape(-1, 2)[:4]
    model = tiny.window.kernel_for(tiny.window.memory.values())
    together = run_together(list(seeds), [tiny.packed] * 4, schedule, model, [0] * 4)
    found = np.array([[outcome.slots, outcome.links] for outcome in together])
    np.testing.assert_array_equal(found, run(tiny, None, schedule)[:4])
    assert len(np.unique(found, axis=0)) > 1
