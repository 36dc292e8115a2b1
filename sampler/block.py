"""What the kernels work on: a block of documents in fixed shapes, its state, and the state's counts.

A *slot* is a column that holds one storyline. Inherited storylines come first, free slots for births
follow, and the last slot is the background. Tokens lie in rows of equal width, each document in rows of
its own, with the repeats of a word side by side. The last row is always padding.

Loops stop where the block's content does, so that padding costs little and one shape serves most blocks.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax.numpy as jnp
from jax import Array, lax

from storyweave.sampler.channels import CentroidChannel

Carry = TypeVar("Carry")

BACKGROUND = -1  # the slot of the background
SWITCHED = -1  # the channel whose tokens may come from the background
BATCH_AXIS = "blocks"
_SCAN_LENGTH = 8
CPU_OPTIONS = {
    # Handing steps of a few microseconds to other threads, or summing in a tree, costs more than it saves.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,tree_reduction_rewriter",
    "xla_cpu_enable_fast_min_max": True,
    "xla_cpu_prefer_vector_width": 512,
}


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
    entries: Array  # the number of real ones
    vocabulary: Array  # and of real words
    capacity: Array  # the number of slots that storylines may take
    table: Array  # [lines, 0] only its shape matters: the room for counts, see `counts.py`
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


class Variant(NamedTuple):
    """What is fixed at compile time, beside the shapes."""

    repeats: bool  # some document repeats a keyword
    batched: bool  # the kernel runs under `vmap` with `BATCH_AXIS`

    def trips(self, count: Array) -> Array:
        """A loop bound that the whole batch shares, since `vmap` copies the carry of any other loop."""
        return lax.pmax(count, BATCH_AXIS) if self.batched else count


def at_last_repeats(block: Block, row: Array, token_values: Array) -> Array:
    """[width] for each token of the row, the value at its word's last repeat."""
    width = block.words.shape[1]
    ahead = jnp.maximum(block.occurrences[row] - 1 - block.repeats[row], 0).astype(jnp.int32)
    return token_values[row + (jnp.arange(width) + ahead) // width, (jnp.arange(width) + ahead) % width]


def is_free(block: Block, sizes: Array) -> Array:
    """[slots] which slots a new storyline could take."""
    return (sizes == 0) & (block.popularity == 0) & (jnp.arange(sizes.size) < block.capacity)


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


def add_at(values: Array, places: tuple[Array, ...], changes: Array, variant: Variant) -> Array:
    """`values.at[places].add(changes)`, for vectors of places."""
    if variant.batched:
        return values.at[places].add(changes)

    # One by one, since a scatter would keep XLA from compiling the loops around it as one CPU function.
    def add(index: Array, values: Array) -> Array:
        place = tuple(each[index] for each in jnp.broadcast_arrays(*places))
        return put(values, place, values[place] + changes[index])

    return lax.fori_loop(0, changes.size, add, values)


def put(values: Array, place: tuple[Array | int, ...], new: Array) -> Array:
    """`values.at[place].set(new)` without a scatter, for one place along the first axes."""
    start = *place, *[0] * (values.ndim - len(place))
    new = jnp.expand_dims(new, tuple(range(len(place)))).astype(values.dtype)
    return lax.dynamic_update_slice(values, new, start, allow_negative_indices=False)
