"""Split and merge moves by sequential allocation, many at a time, with the switches fixed.

Each move has two anchors. If they share a storyline, it is split and the second anchor's part is born. If
the second anchor's storyline was born in this epoch, it is merged into the first's. The second anchor is a
document. The first is a document or an inherited storyline itself, so that a whole group can take up or
give up a history. Moves on different storylines are independent, so one scan weighs them all.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from storyweave.sampler.block import (
    Block,
    State,
    Variant,
    at_last_repeats,
    fold_rows,
    is_free,
    put,
    scan_documents,
)
from storyweave.sampler.channels import Centroids, log_rising
from storyweave.sampler.counts import Counts, cells, prior_counts, topical_lengths, with_document

_NEWBORN = -2  # the slot before the background is never inherited, so it has a new storyline's prior
_TOKENS_TRIED = 8
_RANDOM_PARTNERS, _INHERITED_PARTNERS = 0.25, 0.3


class _Carry(NamedTuple):
    counts: Counts  # two slots for each move: the first anchor's side, then the second's
    log_ratios: Array  # [moves] of the split to the merged state, over the split's proposal probability
    on_second_side: Array  # [documents]


def split_merge(key: Array, block: Block, state: State, variant: Variant) -> State:
    """One round of moves. Every document must have a slot."""
    documents, slots = state.slots.size, block.popularity.size
    moves = slots // 2
    anchor_key, noise_key = jax.random.split(key)
    anchors = _draw_anchors(anchor_key, block, moves)
    first, second = jnp.append(state.slots, jnp.arange(slots))[anchors]
    order_noise, side_noise, thresholds = jax.random.uniform(noise_key, (3, max(documents, moves)))
    proposed = (anchors[0] != anchors[1]) & (jnp.arange(moves) < block.capacity // 2)
    claimed, slot_moves = _claim_slots(first, second, proposed, slots)
    splits = first == second
    active = claimed & (splits | (block.popularity[second] == 0))
    slot_moves = jnp.where(jnp.append(active, False)[slot_moves], slot_moves, moves)

    document_moves = jnp.where(state.slots >= 0, slot_moves[state.slots], moves)
    involved = document_moves < moves
    is_anchor = jnp.zeros(documents, bool).at[jnp.where(active, anchors, documents)].set(True, mode="drop")
    order = jnp.argsort(order_noise[:documents] - is_anchor - 2 * involved)

    sides = _sides(block, first, slot_moves)

    def allocate(carry: _Carry, document: Array) -> _Carry:
        real, lengths = involved[document], topical_lengths(block, variant, state.topical, document)
        move = jnp.where(real, document_moves[document], 0)
        scores = _log_predictives(sides, variant, carry.counts, document, move, lengths, state.topical)
        either = jnp.logaddexp(scores[0], scores[1])
        drawn = jnp.log(side_noise[document]) < scores[1] - either
        in_second = jnp.where(splits[move], drawn, state.slots[document] == second[move])
        in_second = jnp.where(is_anchor[document], document == anchors[1, move], in_second)
        gain = jnp.where(is_anchor[document], jnp.where(in_second, scores[1], scores[0]), either) - scores[2]
        side = 2 * move + in_second

        return _Carry(
            with_document(sides, variant, carry.counts, document, side, state.topical, 1.0 * real),
            put(carry.log_ratios, (move,), carry.log_ratios[move] + jnp.where(real, gain, 0.0)),
            put(carry.on_second_side, (document,), real & in_second),
        )

    start = _Carry(prior_counts(sides, variant), jnp.zeros(moves), jnp.zeros(documents, bool))
    end = scan_documents(variant, order, involved.sum(), allocate, start)
    accepted = active & (jnp.log(thresholds[:moves]) < jnp.where(splits, end.log_ratios, -end.log_ratios))

    births = accepted & splits
    free = is_free(block, jnp.zeros(slots).at[state.slots].add(1.0 * (state.slots >= 0)))
    free_slots = jnp.argsort(~free, stable=True)
    targets = jnp.where(splits, free_slots[jnp.cumsum(births) - 1], first)
    move_of = jnp.minimum(document_moves, moves - 1)
    return State(
        jnp.where(end.on_second_side & accepted[move_of], targets[move_of], state.slots),
        state.topical,
        state.overflowed | (births.sum() > free.sum()),
    )


def _draw_anchors(key: Array, block: Block, moves: int) -> Array:
    """[2, moves] pairs, most of which share a rare word. The state plays no part.

    Documents go by their numbers, and inherited storylines by their slots, counted on from the documents.
    """
    documents, slots = block.first_rows.size, block.popularity.size
    rank_key, noise_key = jax.random.split(key)
    noise = jax.random.uniform(noise_key, (4 + 2 * _TOKENS_TRIED, moves))
    second = (noise[0] * block.size).astype(jnp.int32)
    rows = block.first_rows[second] + (noise[4::2] * block.row_counts[second]).astype(jnp.int32)
    lengths = jnp.sum(block.occurrences > 0, axis=1)
    words = block.words[rows, (noise[5::2] * lengths[rows]).astype(jnp.int32)]

    def holders(places: Array, owners: Array, ranks: Array, count: int) -> Array:
        """For each of `words`, the owner of the highest rank among those that have it."""
        best = jnp.full(block.base.size, -1).at[places].max(ranks * count + owners)[words]
        return jnp.where(best < 0, -1, best % count)

    owners = block.row_documents[:, None]
    ranks = jax.random.randint(rank_key, (documents,), 0, 2**31 // (documents + 1))
    by_documents = holders(block.words, owners, ranks[owners], documents)
    by_priors = holders(
        block.prior_words, block.prior_slots, jnp.sqrt(16 * block.prior_values).astype(int), slots
    )

    inherited = jnp.count_nonzero(block.popularity)
    is_inherited = (noise[1] < _INHERITED_PARTNERS) & (inherited > 0)
    partners = jnp.where(is_inherited, by_priors, jnp.where(by_documents == second, -1, by_documents))
    frequencies = jnp.where(partners >= 0, block.base[words], jnp.inf)
    partner = partners[jnp.argmin(frequencies, axis=0), jnp.arange(moves)]
    anyone = (noise[2] * jnp.where(is_inherited, inherited, block.size)).astype(jnp.int32)
    first = jnp.where((noise[3] < _RANDOM_PARTNERS) | (partner < 0), anyone, partner)
    return jnp.stack([first + documents * is_inherited, second])


def _claim_slots(first: Array, second: Array, proposed: Array, slots: int) -> tuple[Array, Array]:
    """Which moves hold their storylines, and the move of each slot (the number of moves if it has none).

    A move gives way if an earlier one holds either storyline. No move changes the set of documents that it
    holds, so the reverse moves would give way alike. That is why a pair of inherited storylines is held too,
    although it cannot merge.
    """
    moves = first.size

    def claim(slot_moves: Array, move: Array) -> tuple[Array, Array]:
        wanted = (jnp.arange(slots) == first[move]) | (jnp.arange(slots) == second[move])
        holds = proposed[move] & (slot_moves[first[move]] == moves) & (slot_moves[second[move]] == moves)
        return jnp.where(wanted & holds, move, slot_moves), holds

    slot_moves, claimed = lax.scan(claim, jnp.full(slots, moves), jnp.arange(moves))
    return claimed, slot_moves


def _sides(block: Block, first: Array, slot_moves: Array) -> Block:
    """The block with two slots for each move: the first anchor's prior, and a new storyline's."""
    sources = jnp.stack([first, jnp.full_like(first, _NEWBORN)], axis=1).ravel()
    moving = slot_moves[block.prior_slots] < first.size
    return block._replace(
        prior_slots=2 * slot_moves[block.prior_slots] * moving,
        prior_values=block.prior_values * moving,
        base_weights=block.base_weights[:, sources],
        concentrations=block.concentrations[:, sources],
        popularity=block.popularity[sources],
        centroid_channels=tuple(
            channel._replace(prior=Centroids(*(values[sources] for values in channel.prior)))
            for channel in block.centroid_channels
        ),
    )


def _log_predictives(
    sides: Block,
    variant: Variant,
    counts: Counts,
    document: Array,
    move: Array,
    lengths: Array,
    topical: Array,
) -> Array:
    """[3] log weight of the document on the first side, on the second, and in the two merged."""

    def pair(values: Array, axis: int = -1) -> Array:
        return lax.dynamic_slice_in_dim(values, 2 * move, 2, axis)

    def three(data: Array, prior: Array) -> Array:
        """Data plus prior for each case, along the first axis; merged, the first side's prior holds."""
        return jnp.stack([data[0] + prior[0], data[1] + prior[1], data[0] + data[1] + prior[0]])

    base_weights = pair(sides.base_weights).T

    def score(index: Array, scores: Array) -> Array:
        words = sides.words[index]
        table = counts.words[cells(sides, words, 2 * move + jnp.arange(2)[:, None])]
        pseudo_counts = three(table, base_weights[:, sides.word_channels[words]] * sides.base[words])
        is_topical = sides.repeats[index] < at_last_repeats(sides, index, topical)
        return scores + jnp.where(is_topical, jnp.log(pseudo_counts + sides.repeats[index]), 0.0)

    scores = fold_rows(sides, variant, document, score, jnp.zeros((3, sides.words.shape[1]))).sum(axis=1)
    scores -= log_rising(three(pair(counts.totals).T, pair(sides.concentrations).T), lengths).sum(axis=1)
    weights = three(pair(counts.sizes), pair(sides.popularity))
    scores += jnp.log(jnp.where(weights > 0, weights, sides.birth_weight))
    for channel, centroids in zip(sides.centroid_channels, counts.centroids, strict=True):
        both = zip(centroids[:2], channel.prior[:2], strict=True)
        cases = Centroids.of(*(three(pair(now, 0) - pair(prior, 0), pair(prior, 0)) for now, prior in both))
        scores += channel.log_likelihood(cases, document)
    return scores
