"""The replaceable part of the model: how likely a group of posts is in each storyline."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax.numpy as jnp
from jax import Array, lax

from storyweave.sampler.block import Block, Carry, Variant, add_at, fold_rows
from storyweave.sampler.channels import CentroidChannel, Centroids, log_rising


class Group(NamedTuple):
    """Posts that move together."""

    members: Array  # [posts] bool
    size: Array  # 0 passes them all over
    slot: Array  # where they are counted now; -1 for nowhere
    variant: Variant

    def fold(self, step: Callable[[Array, Array, Carry], Carry], start: Carry) -> Carry:
        """`step` takes a post and its weight: 1, or 0 while a batch waits for a larger group."""
        posts = jnp.arange(self.members.size)

        def visit(index: Array, held: tuple[Array, Carry]) -> tuple[Array, Carry]:
            post = jnp.where(self.members & (posts > held[0]), posts, posts.size - 1).min()
            return post, step(post, 1.0 * (index < self.size), held[1])

        return lax.fori_loop(0, self.variant.trips(self.size), visit, (jnp.array(-1), start))[1]


class Likelihood(Protocol):
    """Anything with sufficient statistics for each slot. The kernel adds up the scores of several."""

    def tally(self, slots: Array) -> Any:
        """The statistics when each post is in this slot, or in none for -1."""

    def score(self, statistics: Any, group: Group) -> Array:
        """[slots] log density of the group given the slot's other posts, up to a constant that all share."""

    def move(self, statistics: Any, group: Group, slot: Array) -> Any:
        """The statistics once the group has gone to `slot`."""


def likelihoods_of(block: Block) -> list[Likelihood]:
    return [Words(block), *map(Embeddings, block.centroid_channels)]


class Words(NamedTuple):
    """A Dirichlet-multinomial in each channel. Its statistics are [words, slots] and [channels, slots]."""

    block: Block

    def tally(self, slots: Array) -> tuple[Array, Array]:
        block, placed = self.block, (slots >= 0)[:, None]
        tokens = 1.0 * ((block.occurrences > 0) & placed[block.row_documents])
        words = jnp.zeros((block.base.size, block.popularity.size))
        words = words.at[block.prior_words, block.prior_slots].add(block.prior_values)
        words = words.at[block.words, slots[block.row_documents, None]].add(tokens)
        return words, jnp.zeros_like(block.concentrations.T).at[slots].add(placed * block.lengths).T

    def score(self, statistics: tuple[Array, Array], group: Group) -> Array:
        block, (words, totals) = self.block, statistics
        is_own = jnp.arange(words.shape[1]) == group.slot
        completed = jnp.where(block.repeats == block.occurrences - 1, block.occurrences, 0.0)

        def score_post(post: Array, weight: Array, held: tuple[Array, ...]) -> tuple[Array, ...]:
            def score_row(row: Array, held: tuple[Array, Array]) -> tuple[Array, Array]:
                tokens, (seen, scores) = block.words[row], held
                earlier, base = (seen[tokens] + block.repeats[row])[:, None], block.base[tokens][:, None]
                # The group's own slot already counts it, so there the product runs downward.
                factors = jnp.maximum(words[tokens] + jnp.where(is_own, -1.0 - earlier, earlier), 0.0)
                factors += block.base_weights[block.word_channels[tokens]] * base
                # A scale that all slots share keeps a product of four within float32, and saves three logs.
                real = (weight * block.occurrences[row] > 0)[:, None]
                a, b, c, d = jnp.split(jnp.where(real, factors * lax.rsqrt(base), 1.0), 4)
                return add_at(seen, (tokens,), completed[row], group.variant), scores + jnp.log(a * b * c * d)

            scored = fold_rows(block, group.variant, post, score_row, (held[0], held[1]))
            return *scored, held[2] + weight * block.lengths[post]

        shapes = len(words), (block.words.shape[1] // 4, is_own.size), len(totals)
        _, scores, lengths = group.fold(score_post, tuple(map(jnp.zeros, shapes)))
        others = totals - is_own * lengths[:, None] + block.concentrations
        return scores.sum(axis=0) - log_rising(others, lengths[:, None]).sum(axis=0)

    def move(self, statistics: tuple[Array, Array], group: Group, slot: Array) -> tuple[Array, Array]:
        block, columns, signs = self.block, *_transfer(group, slot)

        def move_post(post: Array, weight: Array, held: tuple[Array, Array]) -> tuple[Array, Array]:
            def move_row(row: Array, words: Array) -> Array:
                changes = weight * signs[:, None] * (block.occurrences[row] > 0)
                return words.at[block.words[row], columns[:, None]].add(changes)

            totals = held[1].at[:, columns].add(weight * signs * block.lengths[post][:, None])
            return fold_rows(block, group.variant, post, move_row, held[0]), totals

        return group.fold(move_post, statistics)


class Embeddings(NamedTuple):
    """Normal noise around a Normal centre."""

    channel: CentroidChannel

    def tally(self, slots: Array) -> Centroids:
        return self.channel.tally(slots)

    def score(self, statistics: Centroids, group: Group) -> Array:
        total, count = group.fold(self._add, (jnp.zeros_like(self.channel.vectors[0]), jnp.zeros(())))
        divisor = jnp.maximum(count, 1.0)
        rest = Centroids.of(statistics.sums[group.slot] - total, statistics.precisions[group.slot] - count)
        scores = jnp.where(
            jnp.arange(statistics.precisions.size) == group.slot,
            rest.log_predictive(total / divisor, divisor),
            statistics.log_predictive(total / divisor, divisor),
        )
        return jnp.where(count > 0, self.channel.power * scores, 0.0)

    def move(self, statistics: Centroids, group: Group, slot: Array) -> Centroids:
        columns, signs = _transfer(group, slot)

        def move_post(post: Array, weight: Array, centroids: Centroids) -> Centroids:
            vector, changes = self.channel.vectors[post], weight * self.channel.present[post] * signs
            return centroids.add(columns[0], vector, changes[0]).add(columns[1], vector, changes[1])

        return group.fold(move_post, statistics)

    def _add(self, post: Array, weight: Array, held: tuple[Array, Array]) -> tuple[Array, Array]:
        weight *= self.channel.present[post]
        return held[0] + weight * self.channel.vectors[post], held[1] + weight


def _transfer(group: Group, slot: Array) -> tuple[Array, Array]:
    """The two slots that a move changes, and the sign of each change."""
    return jnp.stack([jnp.maximum(group.slot, 0), slot]), jnp.stack([-1.0 * (group.slot >= 0), 1.0])
