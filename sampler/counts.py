"""D²SEM's sufficient statistics.

Slots are scored in *bands* of `LANES`, as far as they are in use. The word table has a line for each real
word in the first band, then for each in the second, so one shape holds many words or many storylines.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from storyweave.sampler.block import BACKGROUND, SWITCHED, Block, Carry, State, Variant, add_at, fold_rows
from storyweave.sampler.channels import Centroids

LANES = 32
_ENTRIES_AT_ONCE = 1024


class Counts(NamedTuple):
    words: Array  # [lines, LANES] counts plus the sparse prior; the base is added when scoring
    background: Array  # [vocabulary]
    totals: Array  # [channels, slots]
    sizes: Array  # [slots] documents
    centroids: tuple[Centroids, ...]


def cells(block: Block, words: Array, slots: Array) -> tuple[Array, Array]:
    """Where the table counts these words in these slots."""
    return lax.div(slots, LANES) * block.vocabulary + words, lax.rem(slots, LANES)


def fold_bands(variant: Variant, slots: Array, step: Callable[[Array, Carry], Carry], start: Carry) -> Carry:
    """Fold `step` over the bands that hold the first so many slots."""
    return lax.fori_loop(0, variant.trips(-(-slots // LANES)), step, start)


def in_band(values: Array, band: Array, axis: int = -1) -> Array:
    return lax.dynamic_slice_in_dim(values, band * LANES, LANES, axis, allow_negative_indices=False)


def prior_counts(block: Block, variant: Variant) -> Counts:
    """The counts before any document is placed."""
    length = min(_ENTRIES_AT_ONCE, block.prior_words.size)

    def add_entries(index: Array, table: Array) -> Array:
        words, slots, values = (
            each.reshape(-1, length)[index]
            for each in (block.prior_words, block.prior_slots, block.prior_values)
        )
        return add_at(table, cells(block, words, slots), values, variant)

    # Flat, or XLA would clear it one number at a time.
    empty = lax.optimization_barrier(jnp.zeros(len(block.table) * LANES)).reshape(-1, LANES)
    return Counts(
        lax.fori_loop(0, variant.trips(-(-block.entries // length)), add_entries, empty),
        jnp.zeros_like(block.base),
        jnp.zeros_like(block.concentrations),
        jnp.zeros_like(block.popularity),
        tuple(channel.prior for channel in block.centroid_channels),
    )


def tally(block: Block, state: State, variant: Variant) -> Counts:
    """The counts of `state`, in which all documents have a slot or none has."""

    def add(document: Array, counts: Counts) -> Counts:
        slot = state.slots[document]
        return with_document(block, variant, counts, document, slot, state.topical, 1.0 * (slot >= 0))

    placed = variant.trips(block.size * (state.slots[0] >= 0))
    return lax.fori_loop(0, placed, add, prior_counts(block, variant))


def topical_lengths(block: Block, variant: Variant, topical: Array, document: Array) -> Array:
    """[channels] the tokens that a placed document gives its storyline."""
    zeros, lengths = jnp.zeros_like(topical[0]), block.lengths[document]
    tokens = fold_rows(block, variant, document, lambda row, sums: sums + topical[row], zeros).sum()
    return with_keywords(lengths, tokens - lengths[:SWITCHED].sum())


def with_keywords(lengths: Array, keywords: Array) -> Array:
    return jnp.append(lengths[:SWITCHED], keywords)


def with_document(
    block: Block, variant: Variant, counts: Counts, document: Array, slot: Array, topical: Array, sign: Array
) -> Counts:
    """Add (sign 1) or remove (-1) a document: its `topical` tokens in `slot`, the rest in the background."""
    slot, slots = jnp.maximum(slot, 0), jnp.arange(counts.sizes.size)

    def add_row(row: Array, held: tuple[Array, Array]) -> tuple[Array, Array]:
        words, occurrences = block.words[row], block.occurrences[row]
        rest = jnp.where(block.repeats[row] == occurrences - 1, occurrences - topical[row], 0.0)
        return (
            add_at(held[0], cells(block, words, slot), sign * topical[row], variant),
            add_at(held[1], (words,), sign * rest, variant),
        )

    words, background = fold_rows(block, variant, document, add_row, (counts.words, counts.background))
    lengths = topical_lengths(block, variant, topical, document)
    own, last = jnp.where(slots == slot, sign, 0.0), jnp.where(slots == slots[BACKGROUND], sign, 0.0)
    totals = counts.totals + lengths[:, None] * own + (block.lengths[document] - lengths)[:, None] * last
    centroids = tuple(
        centroids.add(slot, channel.vectors[document], sign * channel.present[document])
        for channel, centroids in zip(block.centroid_channels, counts.centroids, strict=True)
    )
    return Counts(words, background, totals, counts.sizes + own, centroids)
