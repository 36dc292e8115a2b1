"""The jitted chain on one block, or on a batch of blocks of one shape."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from storyweave.sampler.block import BATCH_AXIS, ONE_THREAD, Block, State, Variant
from storyweave.sampler.gibbs import sweep
from storyweave.sampler.split_merge import split_merge
from storyweave.sampler.traces import traced_once


class Schedule(NamedTuple):
    """Rounds of sweeps, each preceded by split and merge moves once all documents have a slot.

    These are run-time values: changing them compiles nothing.
    """

    rounds: int
    sweeps: int = 1
    regroupings: int = 1
    greedy_ends: bool = False  # the first and last sweeps take each document's best storyline
    placing: bool = True  # otherwise each document is scored against the priors alone


@partial(jax.jit, static_argnames=("repeats", "batched"), compiler_options=ONE_THREAD)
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
    unplaced = variant.trips((state.slots[0] < 0).astype(jnp.int32)) > 0
    placing = jnp.asarray(schedule.placing)
    regroupings = schedule.regroupings * (variant.trips(block.size) > 1)

    def one_round(number: Array, held: tuple[State, Array]) -> tuple[State, Array]:
        regroup_key, sweep_key = jax.random.split(jax.random.fold_in(key, number))
        greedy = schedule.greedy_ends & ((number == 0) | (number == schedule.rounds - 1))
        regrouped = lax.fori_loop(
            0,
            jnp.where(unplaced & (number == 0), 0, regroupings),
            lambda step, now: split_merge(jax.random.fold_in(regroup_key, step), block, now, variant),
            held[0],
        )
        return lax.fori_loop(
            0,
            schedule.sweeps,
            lambda step, now: sweep(
                jax.random.fold_in(sweep_key, step), block, now[0], greedy, placing, variant
            ),
            (regrouped, held[1]),
        )

    start = state, jnp.zeros((state.slots.size, block.popularity.size))
    return lax.fori_loop(0, schedule.rounds, one_round, start)
