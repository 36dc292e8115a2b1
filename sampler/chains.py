"""Chains on one block, and what they record: quantities that do not depend on how storylines are numbered."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from storyweave.sampler import sharing
from storyweave.sampler.cores import in_parallel
from storyweave.sampler.posterior import Draw, Posterior
from storyweave.sampler.rows import keep_largest, keep_values, row_numbers, with_values
from storyweave.sampler.similarity import nearest, unit_rows
from storyweave.sampler.weight_draws import draw_from_hyperprior

Traces = dict[str, np.ndarray]  # each [chains, draws, ...]
Measures = dict[str, np.ndarray | float]
Move = Callable[[np.random.Generator, Draw], Draw]

STARTS = ("placed one by one", "all together", "scattered over all storylines", "scattered over new ones")
_PAIRED_DOCUMENTS = 32
_SHORT_RUNS, _LEAST_SWEEPS_TRIED = 8, 64


class Samples(NamedTuple):
    pairs: np.ndarray  # [pairs, 2] the documents of `together`
    warmup: Traces
    kept: Traces
    held: Traces  # the same chains, gone on with μ held where `fit` holds it
    short: Traces  # runs of `fit`'s own moves from its own start, sweep by sweep


def dispersed_start(posterior: Posterior, rng: np.random.Generator, chain: int) -> Draw:
    """Chains take the STARTS in turn, each with its own μ and its own share of background tokens."""
    counts, inherited, births = posterior.counts, len(posterior.means), posterior.births
    start = posterior.unplaced()._replace(weights=draw_from_hyperprior(rng, posterior.means))
    if chain % len(STARTS) == 0:
        return start
    # Half of the free slots stay free, so that the first births do not call for a larger block.
    ranges = [(inherited, inherited + 1), (0, inherited + births // 2), (inherited, inherited + births // 2)]
    slots = rng.integers(*ranges[chain % len(STARTS) - 1], size=counts.shape[0])
    topical = np.where(posterior.switched, rng.binomial(counts.data, rng.random()), counts.data)
    return start._replace(slots=slots, topical=with_values(counts, topical.astype(np.float32)))


def choose_pairs(posterior: Posterior, rng: np.random.Generator) -> np.ndarray:
    """[pairs, 2] some documents, each with the one most like it and with one at random."""
    documents = posterior.counts.shape[0]
    chosen = rng.permutation(documents)[:_PAIRED_DOCUMENTS]
    vectors = unit_rows(posterior.counts, 1 - np.log(posterior.priors.base))
    found = nearest(vectors[chosen], vectors, 2, close=0.0)
    found = keep_largest(keep_values(found, found.indices != chosen[row_numbers(found)]), 1)
    alike = np.stack([chosen[row_numbers(found)], found.indices], axis=1)
    pairs = np.sort(np.vstack([alike, np.stack([chosen, rng.integers(documents, size=len(chosen))], axis=1)]))
    return np.unique(pairs[pairs[:, 0] < pairs[:, 1]], axis=0)


def measure(posterior: Posterior, draw: Draw, pairs: np.ndarray) -> Measures:
    inherited = len(posterior.means)
    sizes = np.bincount(draw.slots, minlength=inherited)
    return {
        "log_joint": posterior.log_joint(draw),
        "storylines": np.count_nonzero(sizes),
        "inherited_share": sizes[:inherited].sum() / sizes.sum(),
        "background_share": posterior.background_share(draw),
        "together": (draw.slots[pairs[:, 0]] == draw.slots[pairs[:, 1]]).astype(np.int8),
        "active": sizes[:inherited] > 0,
        "weights": draw.weights[posterior.means > 0].astype(np.float32),
    }


def total_moves(chains: int, draws: int, sweeps: int) -> int:
    """How many `sample` makes."""
    return chains * (draws + 2 * _quarter(draws)) + _SHORT_RUNS * max(sweeps, _LEAST_SWEEPS_TRIED)


def sample(
    posterior: Any,
    rng: np.random.Generator,
    chains: int,
    draws: int,
    sweeps: int,
    on_moves: Callable[[int], None] = lambda _: None,
    start: Callable[[Any, np.random.Generator, int], Any] = dispersed_start,
    measure: Callable[[Any, Any, np.ndarray], Measures] = measure,
) -> Samples:
    """Long chains, and short runs for a `fit` of this many `sweeps`. `on_moves` counts finished moves.

    A posterior of another model has the same moves as D²SEM's, and brings its own `start` and `measure`.
    """
    given = posterior.counts, posterior.priors, rng.bit_generator.state, chains, draws, sweeps
    sharing.team.agree("the run or the options", given)
    pairs = choose_pairs(posterior, rng)

    def run(move: Move, states: list[Draw], length: int) -> Traces:
        """Move `states` in place."""

        def advance(chain: int) -> tuple[int, Measures]:
            states[chain] = move(generators[chain], states[chain])
            return chain, measure(posterior, states[chain], pairs)

        # A chain stays with one process, so only its measures travel.
        generators, rows, own = rng.spawn(len(states)), [], sharing.team.part_of(range(len(states)))
        # A move at a time, so that an interruption need not wait for whole chains.
        for _ in range(length):
            measured = sharing.team.gather("the chains", length, dict(in_parallel(advance, own)))
            rows.append([measured[chain] for chain in range(len(states))])
            on_moves(len(states))
        by_chain = list(zip(*rows, strict=True))
        return {name: np.array([[row[name] for row in chain] for chain in by_chain]) for name in rows[0][0]}

    states = [start(posterior, rng, chain) for chain in range(chains)]
    warmup = run(posterior.step, states, _quarter(draws))
    kept = run(posterior.step, states, draws)
    held = run(posterior.step_at_means, states, _quarter(draws))
    short = run(posterior.step_as_fit, [posterior.unplaced()] * _SHORT_RUNS, max(sweeps, _LEAST_SWEEPS_TRIED))
    settled = {name: values[:, _quarter(draws) // 3 :] for name, values in held.items()}
    return Samples(pairs, warmup, kept, settled, short)


def _quarter(draws: int) -> int:
    return -(-draws // 4)
