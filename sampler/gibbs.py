"""One sweep: each document's storyline and switches, drawn together.

Drawing the storyline with the switches fixed would lock a document in place, so one token of each keyword
(every token, where nothing repeats) has its switch summed out while the storyline is chosen.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from storyweave.sampler.block import (
    BACKGROUND,
    SWITCHED,
    Block,
    Counts,
    State,
    Variant,
    add_document,
    fold_rows,
    is_free,
    per_document,
    scan_documents,
    tally,
    topical_lengths,
)
from storyweave.sampler.channels import log_rising
from storyweave.sampler.switches import Tangent, Tokens, describe_tokens, draw_free, draw_repeats, pick


class _Carry(NamedTuple):
    counts: Counts
    state: State
    drafts: tuple[Array, Array]  # [rows, width] room for topical counts that await acceptance
    scores: Array


def sweep(
    key: Array, block: Block, state: State, greedy: Array, placing: Array, variant: Variant
) -> tuple[State, Array]:
    """Visit every document once, placing those that have no slot yet.

    A greedy sweep proposes each document's best slot instead of drawing one. Without `placing`, documents
    that have no slot are only scored. Also returns the [documents, slots] unnormalised log probabilities of
    each document's slot given the others.
    """
    documents, slots = state.slots.size, block.popularity.size
    token_key, document_key = jax.random.split(key)
    tokens = describe_tokens(token_key, block, state, variant)
    uniforms = jax.random.uniform(document_key, (documents, 3))
    old_lengths = topical_lengths(block, state)
    held_counts = per_document(block, jnp.where(tokens.free, tokens.held, 0.0))
    free_counts = per_document(block, tokens.free.astype(jnp.float32))

    def visit(carry: _Carry, document: Array) -> _Carry:
        old = state.slots[document]
        real = (document < block.size) & (placing | (old >= 0))
        counts = _shift(block, carry.counts, document, old, old_lengths[document], -1.0 * (old >= 0))
        others = _Others(block, variant, tokens, counts, document, old)
        free = is_free(block, counts.sizes)

        def is_accepted(line: Tangent, pair: list[Array], topical: list[Array], uniform: Array) -> Array:
            return (old < 0) | (jnp.log(uniform) < line.log_acceptance(jnp.stack(pair), jnp.stack(topical)))

        tangent = others.tangent(held_counts[document], free_counts[document])
        scores = others.log_likelihoods(tangent, held_counts[document])
        birth_slot = jnp.where(free[old], old, jnp.argmax(free))
        births = jnp.where(free & (jnp.arange(slots) == birth_slot), block.birth_weight, 0.0)
        scores += jnp.log(counts.sizes + block.popularity + births)
        choice = jnp.where(greedy, jnp.argmax(scores), pick(scores, uniforms[document, 0]))

        def propose_free(index: Array) -> Array:
            row = tokens.row(index)
            return draw_free(row, *others.pseudo_counts(row, choice), tangent.odds()[choice])

        draft, drafted = others.draft(propose_free, carry.drafts[0])
        before = old_lengths[document, SWITCHED]
        moved = is_accepted(tangent, [old, choice], [before, drafted], uniforms[document, 1])
        new, topical = jnp.where(moved, choice, old), jnp.where(moved, drafted, before)

        def after_move(index: Array) -> Array:
            return jnp.where(moved, draft[index], state.topical[index])

        redraft, redrawn = carry.drafts[1], jnp.zeros((), bool)
        if variant.repeats:
            whole = others.tangent(jnp.zeros(()), block.lengths[document, SWITCHED])

            def propose_repeats(index: Array) -> Array:
                row = tokens.row(index)
                return draw_repeats(
                    row, after_move(index), *others.pseudo_counts(row, new), whole.odds()[new]
                )

            redraft, drafted = others.draft(propose_repeats, redraft)
            redrawn = is_accepted(whole, [new, new], [topical, drafted], uniforms[document, 2])
            topical = jnp.where(redrawn, drafted, topical)

        def commit(index: Array, held: tuple[Array, Array]) -> tuple[Array, Array]:
            row, drawn = tokens.row(index), jnp.where(redrawn, redraft[index], after_move(index))
            changes = jnp.stack([-row.own, drawn, row.occurrences - drawn - row.own_background])
            columns = jnp.stack([old, new, BACKGROUND])[:, None]
            words = held[0].at[row.words, columns].add(jnp.where(row.last & real, changes, 0.0))
            return words, held[1].at[index].set(real * drawn)

        words, all_topical = fold_rows(block, variant, document, commit, (counts.words, carry.state.topical))
        lengths = block.lengths[document].at[SWITCHED].set(topical)
        return _Carry(
            _shift(block, counts._replace(words=words), document, new, lengths, 1.0 * real),
            State(
                carry.state.slots.at[document].set(jnp.where(real, new, -1)),
                all_topical,
                carry.state.overflowed | (real & ~free.any()),
            ),
            (draft, redraft),
            carry.scores.at[document].set(scores),
        )

    start = _Carry(tally(block, state), state, (state.topical,) * 2, jnp.zeros((documents, slots)))
    end = scan_documents(variant, jnp.arange(documents), block.size, visit, start)
    return end.state, end.scores


class _Others(NamedTuple):
    """The block as one document sees it. The word table still holds that document, to save a pass."""

    block: Block
    variant: Variant
    tokens: Tokens
    counts: Counts
    document: Array
    old: Array

    def tangent(self, held: Array, drawn: Array) -> Tangent:
        """At the expected topical count, when `held` tokens stay topical and `drawn` more are drawn."""
        keywords = self.counts.totals[SWITCHED]
        switches = self.block.switch_prior + jnp.stack([keywords[:BACKGROUND].sum(), keywords[BACKGROUND]])
        totals = keywords + self.block.concentrations[SWITCHED]
        centre = held + drawn * switches[0] / switches.sum()
        return Tangent(
            totals, totals[BACKGROUND], switches, self.block.lengths[self.document, SWITCHED], centre
        )

    def pseudo_counts(self, row: Tokens, slot: Array) -> tuple[Array, Array]:
        """Count plus prior of the row's keywords, in `slot` and in the background."""
        storyline = self.counts.words[row.words, slot] - jnp.where(slot == self.old, row.own, 0.0)
        background = self.counts.words[row.words, BACKGROUND] - row.own_background
        weights = self.block.base_weights[SWITCHED]
        return storyline + weights[slot] * row.base, background + weights[BACKGROUND] * row.base

    def log_likelihoods(self, tangent: Tangent, held: Array) -> Array:
        """[slots] of the document in every channel, its free switches summed out along `tangent`."""
        block, counts, odds = self.block, self.counts, tangent.odds()
        is_old = jnp.arange(odds.size) == self.old

        def score(index: Array, scores: Array) -> Array:
            row = self.tokens.row(index)
            storylines = counts.words[row.words] - jnp.where(is_old, row.own[:, None], 0.0)
            storylines += block.base_weights[row.channels] * row.base[:, None]
            storylines += jnp.minimum(row.repeats, row.held)[:, None]
            background = self.pseudo_counts(row, self.old)[1] + row.held_background()
            # Scales that all slots share keep a product of four within float32, and so save three logs.
            kept = row.repeats < row.held
            scale = jnp.where(row.free, 1 / background, jnp.where(kept, lax.rsqrt(row.base), 0.0))
            factors = storylines * scale[:, None] * jnp.where(row.free[:, None], odds, 1.0)
            a, b, c, d = jnp.split(factors + jnp.where(kept, 0.0, 1.0)[:, None], 4)
            return scores + jnp.log(a * b * c * d)

        start = jnp.zeros((block.words.shape[1] // 4, odds.size))
        scores = fold_rows(block, self.variant, self.document, score, start).sum(axis=0)
        scores += tangent.curve(tangent.centre) - jnp.log(odds) * (tangent.centre - held)
        totals, lengths = counts.totals + block.concentrations, block.lengths[self.document]
        scores -= log_rising(totals[:SWITCHED], lengths[:SWITCHED, None]).sum(axis=0)
        for channel, centroids in zip(block.centroid_channels, counts.centroids, strict=True):
            scores += channel.log_likelihood(centroids, self.document)
        return scores

    def draft(self, draw: Callable[[Array], Array], room: Array) -> tuple[Array, Array]:
        """Write the topical counts that `draw` gives each row into `room`; total those of the keywords."""

        def write(index: Array, held: tuple[Array, Array]) -> tuple[Array, Array]:
            drawn = draw(index)
            # Not `.at`, whose scatter would keep XLA from compiling this loop as one function.
            written = lax.dynamic_update_index_in_dim(held[0], drawn, index, 0)
            return written, held[1] + jnp.where(self.tokens.free[index], drawn, 0.0)

        room, topical = fold_rows(
            self.block, self.variant, self.document, write, (room, jnp.zeros_like(room[0]))
        )
        return room, topical.sum()


def _shift(block: Block, counts: Counts, document: Array, slot: Array, topical: Array, sign: Array) -> Counts:
    """`add_document`, with the rest of the document's tokens going to the background."""
    counts = add_document(block, counts, document, slot, topical, sign)
    rest = block.lengths[document, SWITCHED] - topical[SWITCHED]
    return counts._replace(totals=counts.totals.at[SWITCHED, BACKGROUND].add(sign * rest))
