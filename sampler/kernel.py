"""The jitted chain on one block, or on a batch of blocks of one shape."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from storyweave.sampler.block import BATCH_AXIS, CPU_OPTIONS, Block, State, Variant
from storyweave.sampler.counts import tally
from storyweave.sampler.gibbs import Chain, sweep
from storyweave.sampler.split_merge import split_merge
from storyweave.sampler.traces import traced_once


class Schedule(NamedTuple):
    """Rounds of sweeps, each preceded by split and merge moves once all documents have a slot.

    These are run-time values: changing them compiles nothing. Only None regroupings is a kernel of its own,
    which compiles in half the time.
    """

    rounds: int
    sweeps: int = 1
    regroupings: int | None = 1
    greedy_ends: bool = False  # the first and last sweeps take each document's best storyline
    placing: bool = True  # otherwise each document is scored against the priors alone


@partial(jax.jit, static_argnames=("repeats", "batched"), compiler_options=CPU_OPTIONS)
@traced_once
def advance(
    seed: Array, block: Block, state: State, schedule: Schedule, *, repeats: bool, batched: bool = False
) -> tuple[State, Array]:
    """Run `schedule` from `state`; also return the last sweep's [documents, slots] scores.

    `seed` is two uint32. With `batched`, all arguments but the schedule have a leading axis of blocks.
    """
    chain = partial(_chain, schedule=schedule, variant=Variant(repeats, batched))
    return (jax.vmap(chain, axis_name=BATCH_AXIS) if batched else chain)(seed, block, state)


def _chain(
    seed: Array, block: Block, state: State, schedule: Schedule, variant: Variant
) -> tuple[State, Array]:
    key = jax.random.wrap_key_data(seed, impl="threefry2x32")
    placing = jnp.asarray(schedule.placing)

    def one_round(number: Array, chain: Chain) -> Chain:
        regroup_key, sweep_key = jax.random.split(jax.random.fold_in(key, number))
        greedy = schedule.greedy_ends & ((number == 0) | (number == schedule.rounds - 1))
        if schedule.regroupings is not None:
            can_regroup = variant.trips(block.size * (chain.state.slots[0] >= 0)) > 1
            regrouped = lax.fori_loop(
                0,
                can_regroup * schedule.regroupings,
                lambda step, now: split_merge(jax.random.fold_in(regroup_key, step), block, now, variant),
                chain.state,
            )
            chain = chain._replace(state=regrouped, counts=tally(block, regrouped, variant))
        return lax.fori_loop(
            0,
            schedule.sweeps,
            lambda step, now: sweep(
                jax.random.fold_in(sweep_key, step), block, now, greedy, placing, variant
            ),
            chain,
        )

    scores = jnp.zeros((state.slots.size, block.popularity.size))
    end = lax.fori_loop(
        0, schedule.rounds, one_round, Chain(state, tally(block, state, variant), state.topical, scores)
    )
    return end.state, end.scores
