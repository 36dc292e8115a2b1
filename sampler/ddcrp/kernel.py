"""Gibbs sampling of follower links, on one block or on a batch of blocks of one shape.

Cutting a post's link frees a *group*: the post and all that follow it, directly or not. The new link takes
the group to its target's slot. A link into the group itself closes a cycle, and starts a storyline.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from storyweave.sampler.block import BATCH_AXIS, CPU_OPTIONS, Block, Variant, is_free, scan_documents
from storyweave.sampler.ddcrp.likelihoods import Group, likelihoods_of
from storyweave.sampler.switches import pick
from storyweave.sampler.traces import traced_once


class Posts(NamedTuple):
    """A block and the prior of its links. The *targets* are its posts, then each slot's closed posts."""

    block: Block
    times: Array  # [2, targets] in units of a: the nearest float32, and what that leaves over
    log_masses: Array  # [slots] the link mass of its closed posts, at the time of the last; -inf if none
    log_self_weight: Array  # log α


class Links(NamedTuple):
    slots: Array  # [posts] -1 until placed
    targets: Array  # [posts] its own number is a self-link or, in an inherited slot, a link to a closed post
    overflowed: Array  # a birth found no free slot, so the result must be discarded


class Schedule(NamedTuple):
    """These are run-time values: changing them compiles nothing."""

    sweeps: int
    first: int = 0  # the number of the first sweep, so that a chain that goes on draws new random numbers
    greedy: bool = False  # each post takes its best storyline, and leaves its followers behind
    placing: bool = True  # otherwise each post is scored against the priors alone
    # A larger group is visited with probability this over its size, which bounds the cost. That is exact,
    # because a group does not depend on the link that is drawn.
    group_limit: float = 16.0


class _Carry(NamedTuple):
    links: Links
    sizes: Array  # [slots]
    statistics: list[Any]  # of each likelihood
    scores: Array


@partial(jax.jit, static_argnames="batched", compiler_options=CPU_OPTIONS)
@traced_once
def advance(
    seed: Array, posts: Posts, links: Links, schedule: Schedule, *, batched: bool = False
) -> tuple[Links, Array]:
    """Run `schedule`; also return the last sweep's [posts, slots] unnormalised log probabilities.

    `seed` is two uint32. With `batched`, all arguments but the schedule have a leading axis of blocks.
    """

    def chain(seed: Array, posts: Posts, links: Links) -> tuple[Links, Array]:
        key = jax.random.wrap_key_data(seed, impl="threefry2x32")

        def one(number: Array, held: tuple[Links, Array]) -> tuple[Links, Array]:
            sweep_key = jax.random.fold_in(key, schedule.first + number)
            return _sweep(sweep_key, posts, held[0], schedule, Variant(repeats=True, batched=batched))

        start = links, jnp.zeros((links.slots.size, posts.log_masses.size))
        return lax.fori_loop(0, schedule.sweeps, one, start)

    return (jax.vmap(chain, axis_name=BATCH_AXIS) if batched else chain)(seed, posts, links)


def _sweep(
    key: Array, posts: Posts, links: Links, schedule: Schedule, variant: Variant
) -> tuple[Links, Array]:
    block, likelihoods = posts.block, likelihoods_of(posts.block)
    numbers, all_slots = jnp.arange(links.slots.size), jnp.arange(posts.log_masses.size)
    uniforms = jax.random.uniform(key, (numbers.size, 2))

    def visit(carry: _Carry, post: Array) -> _Carry:
        slots, targets, overflowed = carry.links
        old, limit = slots[post], jnp.where(schedule.greedy, 0.0, schedule.group_limit / uniforms[post, 0])
        members, size = followers(targets, post, limit, variant)
        visited = (post < block.size) & (schedule.greedy | (size <= limit))
        group = Group(members, visited * size, old, variant)

        free = is_free(block, carry.sizes - jnp.where(all_slots == old, size, 0))
        birth_slot = jnp.where(free[old], old, jnp.argmax(free))
        fits: Any = sum(
            part.score(held, group) for part, held in zip(likelihoods, carry.statistics, strict=True)
        )
        destinations = jnp.where(members, birth_slot, slots)
        priors = log_link_weights(posts, post)
        to_posts = jnp.where(destinations >= 0, priors[: numbers.size] + fits[destinations], -jnp.inf)
        to_closed = priors[numbers.size :] + fits
        scores = jnp.logaddexp(_log_sums(to_posts, destinations, all_slots.size), to_closed)

        destinations = jnp.append(destinations, all_slots)
        allowed = ~jnp.asarray(schedule.greedy) | (destinations == jnp.argmax(scores))
        choice = pick(jnp.where(allowed, jnp.append(to_posts, to_closed), -jnp.inf), uniforms[post, 1])
        new, placing = destinations[choice], visited & schedule.placing
        moved = placing & (new != old)
        targets = jnp.where(moved & schedule.greedy, _bypassed(targets, post), targets)
        relinked = (numbers == post) & jnp.where(schedule.greedy, moved, placing)

        group = group._replace(size=moved * size)
        return _Carry(
            Links(
                jnp.where(members & moved, new, slots),
                jnp.where(relinked, jnp.where(choice < numbers.size, choice, post), targets),
                overflowed | (placing & ~free.any()),
            ),
            carry.sizes + group.size * (1 * (all_slots == new) - (all_slots == old)),
            [part.move(held, group, new) for part, held in zip(likelihoods, carry.statistics, strict=True)],
            lax.dynamic_update_index_in_dim(carry.scores, scores, post, 0),
        )

    start = _Carry(
        links,
        (links.slots[:, None] == all_slots).sum(axis=0),
        [part.tally(links.slots) for part in likelihoods],
        jnp.zeros((numbers.size, all_slots.size)),
    )
    end = scan_documents(variant, numbers, block.size, visit, start)
    return end.links, end.scores


def followers(targets: Array, post: Array, limit: Array, variant: Variant) -> tuple[Array, Array]:
    """The post's group, as a mask, and its size. The search stops once that is above `limit`."""

    def grows(held: tuple[Array, Array, Array]) -> Array:
        return (held[1] > held[2]) & (held[1] <= limit)

    def grow(held: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        members = held[0] | (held[0][targets] & grows(held))
        return members, members.sum(), held[1]

    start = jnp.arange(targets.size) == post, jnp.array(1), jnp.array(0)
    return lax.while_loop(lambda held: variant.trips(1 * grows(held)) > 0, grow, start)[:2]


def log_link_weights(posts: Posts, post: Array) -> Array:
    """[targets] the prior of the post's link, without its normaliser."""
    gaps = jnp.abs(sum(part - part[post] for part in posts.times))
    is_self = jnp.arange(posts.block.lengths.shape[0]) == post
    return jnp.append(jnp.where(is_self, posts.log_self_weight, 0.0), posts.log_masses) - gaps


def _log_sums(logs: Array, groups: Array, count: int) -> Array:
    top = logs.max()
    return top + jnp.log(jnp.zeros(count).at[groups].add(jnp.exp(logs - top)))


def _bypassed(targets: Array, post: Array) -> Array:
    """The links once the post's followers follow its target or, if it had none, the first of them."""
    numbers = jnp.arange(targets.size)
    follows = (targets == post) & (numbers != post)
    heir = jnp.where(targets[post] == post, jnp.where(follows, numbers, numbers.size).min(), targets[post])
    return jnp.where(follows, heir, targets)
