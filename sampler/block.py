"""What the kernels work on: a block of documents in fixed shapes, its state, and the state's counts.

A *slot* is a column that holds one storyline. Inherited storylines come first, free slots for births
follow, and the last slot is the background. Tokens lie in rows of equal width, each document in rows of
its own, with the repeats of a word side by side. The last row is always padding.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

from storyweave.sampler.channels import CentroidChannel, Centroids

Carry = TypeVar("Carry")

BACKGROUND = -1  # the slot of the background
SWITCHED = -1  # the channel whose tokens may come from the background
BATCH_AXIS = "blocks"
_SCAN_LENGTH = 8
# Handing steps of a few microseconds to other threads costs more than it saves; blocks use the cores instead.
ONE_THREAD = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner"}


class Block(NamedTuple):
    """Documents and the priors of their candidate storylines, over a local vocabulary."""

    words: Array  # [rows, width]
    occurrences: Array  # [rows, width] how often the document has this word; 0 in padding
    repeats: Array  # [rows, width] how many of those come before this token
    row_documents: Array  # [rows]
    first_rows: Array  # [documents]
    row_counts: Array  # [documents]
    lengths: Array  # [documents, channels]
    size: Array  # the number of real documents; the rest are padding
    word_channels: Array  # [vocabulary]
    base: Array  # [vocabulary] the base distribution of the word's channel
    prior_words: Array  # [entries] with the next two, the sparse part of the content priors
    prior_slots: Array
    prior_values: Array
    base_weights: Array  # [channels, slots] the multiple of the base in each content prior
    concentrations: Array  # [channels, slots] each content prior's sum over the whole vocabulary
    popularity: Array  # [slots] α, and 0 where the slot is not inherited
    birth_weight: Array  # β
    switch_prior: Array  # [2] ζ: pseudo-counts of storyline and background tokens
    centroid_channels: tuple[CentroidChannel, ...]


class State(NamedTuple):
    """The sampled variables."""

    slots: Array  # [documents] -1 until placed
    topical: Array  # [rows, width] at a word's last repeat, how many of its tokens the storyline owns
    overflowed: Array  # a birth found no free slot, so the result must be discarded


class Counts(NamedTuple):
    """The sufficient statistics of a state."""

    words: Array  # [vocabulary, slots] counts plus the sparse prior; the base is added when scoring
    totals: Array  # [channels, slots]
    sizes: Array  # [slots] documents
    centroids: tuple[Centroids, ...]


class Variant(NamedTuple):
    """What is fixed at compile time, beside the shapes."""

    repeats: bool  # some document repeats a keyword
    batched: bool  # the kernel runs under `vmap` with `BATCH_AXIS`

    def trips(self, count: Array) -> Array:
        """A loop bound that the whole batch shares, since `vmap` copies the carry of any other loop."""
        return lax.pmax(count, BATCH_AXIS) if self.batched else count


def prior_counts(block: Block) -> Counts:
    """The counts before any document is placed."""
    slots = block.popularity.size
    words = jnp.zeros((block.base.size, slots), jnp.float32)
    return Counts(
        words.at[block.prior_words, block.prior_slots].add(block.prior_values),
        jnp.zeros_like(block.concentrations),
        jnp.zeros(slots, jnp.float32),
        tuple(channel.prior for channel in block.centroid_channels),
    )


def tally(block: Block, state: State) -> Counts:
    """The counts of `state`, from scratch."""
    empty = prior_counts(block)
    placed = (state.slots >= 0).astype(jnp.float32)
    row_slots = state.slots[block.row_documents][:, None]
    background = background_tokens(block, state)
    words = empty.words.at[block.words, row_slots].add(state.topical)
    totals = empty.totals.T.at[state.slots].add(topical_lengths(block, state)).T
    centroids = tuple(channel.tally(state.slots) for channel in block.centroid_channels)
    return Counts(
        words.at[block.words, BACKGROUND].add(background),
        totals.at[SWITCHED, BACKGROUND].add(background.sum()),
        empty.sizes.at[state.slots].add(placed),
        centroids,
    )


def is_last_repeat(block: Block) -> Array:
    return block.repeats == block.occurrences - 1


def background_tokens(block: Block, state: State) -> Array:
    """[rows, width] at a word's last repeat, how many of its tokens the background owns."""
    placed = state.slots[block.row_documents][:, None] >= 0
    return jnp.where(placed & is_last_repeat(block), block.occurrences - state.topical, 0.0)


def topical_lengths(block: Block, state: State) -> Array:
    """[documents, channels] the tokens that each document gives its storyline."""
    lengths = jnp.where(state.slots[:, None] >= 0, block.lengths, 0.0)
    return lengths.at[:, SWITCHED].add(-per_document(block, background_tokens(block, state)))


def per_document(block: Block, token_values: Array) -> Array:
    return jax.ops.segment_sum(token_values.sum(axis=1), block.row_documents, block.first_rows.size)


def spread_over_repeats(block: Block, token_values: Array) -> Array:
    """Copy the value at each word's last repeat to all its repeats."""
    ahead = jnp.maximum(block.occurrences - 1 - block.repeats, 0).astype(jnp.int32)
    positions = jnp.arange(token_values.size, dtype=jnp.int32).reshape(token_values.shape)
    return token_values.ravel()[positions + ahead]


def is_free(block: Block, sizes: Array) -> Array:
    """[slots] which slots a new storyline could take."""
    return ((sizes == 0) & (block.popularity == 0)).at[BACKGROUND].set(False)


def fold_rows(
    block: Block, variant: Variant, document: Array, step: Callable[[Array, Carry], Carry], start: Carry
) -> Carry:
    """Fold `step` over the token rows of one document, so that its cost follows its own length."""
    first, count, padding = block.first_rows[document], block.row_counts[document], block.words.shape[0] - 1

    def visit(index: Array, carry: Carry) -> Carry:
        return step(jnp.where(index < count, first + index, padding), carry)

    return lax.fori_loop(0, variant.trips(count), visit, start)


def scan_documents(
    variant: Variant, order: Array, count: Array, step: Callable[[Carry, Array], Carry], start: Carry
) -> Carry:
    """`lax.scan` over the first `count` documents of `order`, in short stretches to skip most padding."""
    stretches = order.reshape(-1, _SCAN_LENGTH)

    def stretch(index: Array, carry: Carry) -> Carry:
        return lax.scan(lambda held, document: (step(held, document), None), carry, stretches[index])[0]

    return lax.fori_loop(0, variant.trips(-(-count // _SCAN_LENGTH)), stretch, start)


def add_document(
    block: Block, counts: Counts, document: Array, slot: Array, topical: Array, sign: Array
) -> Counts:
    """Add (sign 1) or remove (-1) a document with these topical lengths, everywhere but in the word table."""
    change = jnp.where(jnp.arange(counts.sizes.size) == slot, sign, 0.0)
    centroids = tuple(
        centroids.add(slot, channel.vectors[document], sign * channel.present[document])
        for channel, centroids in zip(block.centroid_channels, counts.centroids, strict=True)
    )
    return Counts(counts.words, counts.totals + topical[:, None] * change, counts.sizes + change, centroids)
