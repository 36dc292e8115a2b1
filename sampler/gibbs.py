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
    State,
    Variant,
    fold_rows,
    is_free,
    put,
    scan_documents,
)
from storyweave.sampler.channels import Centroids, log_rising
from storyweave.sampler.counts import (
    LANES,
    Counts,
    cells,
    fold_bands,
    in_band,
    topical_lengths,
    with_document,
    with_keywords,
)
from storyweave.sampler.switches import Tangent, Tokens, draw_free, draw_repeats, pick, token_uniforms


class Chain(NamedTuple):
    state: State
    counts: Counts  # of that state
    draft: Array  # [rows, width] room for topical counts that await acceptance
    scores: Array  # [documents, slots] unnormalised log probabilities of a document's slot, when last visited


def sweep(key: Array, block: Block, start: Chain, greedy: Array, placing: Array, variant: Variant) -> Chain:
    """Visit every document once, placing those that have no slot yet.

    A greedy sweep proposes each document's best slot instead of drawing one. Without `placing`, documents
    that have no slot are only scored.
    """
    state, (documents, slots), width = start.state, start.scores.shape, block.words.shape[1]
    token_key, document_key = jax.random.split(key)
    noise = token_uniforms(token_key, block, 3 if variant.repeats else 1, variant)
    uniforms = jax.random.uniform(document_key, (documents, 4))

    def tokens(row: Array) -> Tokens:
        return Tokens.of(block, row, state.topical, noise[-1], variant)

    def visit(chain: Chain, document: Array) -> Chain:
        placed, old = state.slots[document] >= 0, jnp.maximum(state.slots[document], 0)
        real = (document < block.size) & (placing | placed)
        before = topical_lengths(block, variant, state.topical, document)[SWITCHED]
        counts = with_document(block, variant, chain.counts, document, old, state.topical, -1.0 * placed)
        others = _Others(block, variant, tokens, counts, document)

        def is_accepted(line: Tangent, pair: list[Array], topical: list[Array], uniform: Array) -> Array:
            return ~placed | (jnp.log(uniform) < line.log_acceptance(jnp.stack(pair), jnp.stack(topical)))

        free, numbers = is_free(block, counts.sizes), jnp.arange(slots)
        birth = jnp.where(placed & free[old], old, jnp.where(free, numbers, slots).min())
        weights = counts.sizes + block.popularity + jnp.where(numbers == birth, block.birth_weight, 0.0)
        held, drawn = others.switches()
        tangent = others.tangent(held, drawn)
        scores = others.scores(weights, tangent, held)
        choice = _choose(scores, greedy, uniforms[document, :2])

        def propose_free(row: Array, own: Tokens) -> Array:
            return draw_free(own, *others.pseudo_counts(own, choice), tangent.odds()[choice], noise[0, row])

        topical, drafted = others.draft(propose_free, chain.state.topical)
        moved = is_accepted(tangent, [old, choice], [before, drafted], uniforms[document, 2])
        new, keywords = jnp.where(moved, choice, old), jnp.where(moved, drafted, before)
        topical = others.rewrite(topical, lambda row, now: real * jnp.where(moved, now, state.topical[row]))

        if variant.repeats:
            whole = others.tangent(jnp.zeros(()), block.lengths[document, SWITCHED])

            def propose_repeats(row: Array, own: Tokens) -> Array:
                def earlier(places: Array) -> Array:  # a row further on, so that no slice starts below 0
                    return lax.dynamic_slice_in_dim(noise[1].ravel(), (row + 1) * width - places, width)

                return draw_repeats(own, *others.pseudo_counts(own, new), whole.odds()[new], earlier, variant)

            draft, drafted = others.draft(propose_repeats, chain.draft)
            redrawn = is_accepted(whole, [new, new], [keywords, drafted], uniforms[document, 3])
            topical = others.rewrite(topical, lambda row, now: jnp.where(real & redrawn, draft[row], now))
            chain = chain._replace(draft=draft)

        return chain._replace(
            state=State(
                put(chain.state.slots, (document,), jnp.where(real, new, -1)),
                topical,
                chain.state.overflowed | (real & (birth == slots)),
            ),
            counts=with_document(block, variant, counts, document, new, topical, 1.0 * real),
            scores=put(chain.scores, (document,), scores),
        )

    return scan_documents(variant, jnp.arange(documents), block.size, visit, start)


def _column_sums(values: Array) -> Array:
    """XLA would fuse a plain sum with the logarithms before it, and then not vectorise those."""
    return jnp.dot(jnp.ones(len(values)), values, precision="highest")


def _choose(scores: Array, greedy: Array, uniforms: Array) -> Array:
    """A lane and then one of its slots, as a cumulative sum over all slots would be slow."""
    bands = scores.reshape(-1, LANES)
    best = bands.max(axis=0)
    masses = jnp.log(_column_sums(jnp.exp(bands - best.max())))
    lane = jnp.where(greedy, jnp.argmax(best), pick(masses, uniforms[0]))
    return lane + LANES * jnp.where(greedy, jnp.argmax(bands[:, lane]), pick(bands[:, lane], uniforms[1]))


class _Others(NamedTuple):
    """The block as one document sees it."""

    block: Block
    variant: Variant
    tokens: Callable[[Array], Tokens]  # of a row
    counts: Counts  # without the document
    document: Array

    def switches(self) -> tuple[Array, Array]:
        """How many of its keyword tokens stay topical, and how many are free."""
        if not self.variant.repeats:
            return jnp.zeros(()), self.block.lengths[self.document, SWITCHED]

        def count(row: Array, sums: Array) -> Array:
            own = self.tokens(row)
            return sums + own.free * jnp.stack([own.held, jnp.ones_like(own.held)])

        zeros = jnp.zeros((2, self.block.words.shape[1]))
        held, free = fold_rows(self.block, self.variant, self.document, count, zeros).sum(axis=1)
        return held, free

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
        weights = self.block.base_weights[SWITCHED]
        return (
            self.counts.words[cells(self.block, row.words, slot)] + weights[slot] * row.base,
            self.counts.background[row.words] + weights[BACKGROUND] * row.base,
        )

    def scores(self, weights: Array, tangent: Tangent, held: Array) -> Array:
        """[slots] log of `weights` times the likelihood, its free switches summed out along `tangent`."""
        block, counts, odds = self.block, self.counts, tangent.odds()
        reach = jnp.where(weights > 0, jnp.arange(weights.size) + 1, 0).max()

        def score_row(index: Array, scores: Array) -> Array:
            row = self.tokens(index)
            background = self.pseudo_counts(row, jnp.array(0))[1] + row.held_background()
            # Scales that all slots share keep a product of four within float32, and so save three logs.
            kept = row.repeats < row.held
            scale = jnp.where(row.free, 1 / background, jnp.where(kept, lax.rsqrt(row.base), 0.0))

            def score_band(band: Array, scores: Array) -> Array:
                storylines = counts.words[band * block.vocabulary + row.words]
                storylines += in_band(block.base_weights, band)[row.channels] * row.base[:, None]
                storylines += jnp.minimum(row.repeats, row.held)[:, None]
                factors = storylines * scale[:, None] * jnp.where(row.free[:, None], in_band(odds, band), 1.0)
                a, b, c, d = jnp.split(factors + jnp.where(kept, 0.0, 1.0)[:, None], 4)
                return put(scores, (band,), scores[band] + _column_sums(jnp.log(a * b * c * d)))

            return fold_bands(self.variant, reach, score_band, scores)

        words = fold_rows(
            block, self.variant, self.document, score_row, jnp.zeros_like(odds).reshape(-1, LANES)
        )

        lengths = with_keywords(block.lengths[self.document], tangent.centre)

        def finish(band: Array, scores: Array) -> Array:
            totals = in_band(counts.totals, band) + in_band(block.concentrations, band)
            own = words[band] - jnp.log(in_band(odds, band)) * (tangent.centre - held)
            own -= _column_sums(log_rising(totals, lengths[:, None]))
            for channel, centroids in zip(block.centroid_channels, counts.centroids, strict=True):
                centroids = Centroids(*(in_band(each, band, 0) for each in centroids))
                own += channel.log_likelihood(centroids, self.document)
            weight = in_band(weights, band)
            return put(scores, (band,), jnp.where(weight > 0, own + jnp.log(weight), -jnp.inf))

        return fold_bands(self.variant, reach, finish, jnp.full_like(words, -jnp.inf)).ravel()

    def draft(self, draw: Callable[[Array, Tokens], Array], room: Array) -> tuple[Array, Array]:
        """Write the topical counts that `draw` gives each row into `room`; total those of the keywords."""

        def write(row: Array, held: tuple[Array, Array]) -> tuple[Array, Array]:
            drawn = draw(row, own := self.tokens(row))
            return put(held[0], (row,), drawn), held[1] + jnp.where(own.free, drawn, 0.0)

        room, topical = fold_rows(
            self.block, self.variant, self.document, write, (room, jnp.zeros_like(room[0]))
        )
        return room, topical.sum()

    def rewrite(self, topical: Array, change: Callable[[Array, Array], Array]) -> Array:
        def write(row: Array, topical: Array) -> Array:
            return put(topical, (row,), change(row, topical[row]))

        return fold_rows(self.block, self.variant, self.document, write, topical)
