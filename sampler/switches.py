"""The switches that give each keyword token to its storyline or to the background.

Tokens of one word in one document are exchangeable, so the state holds only how many are *topical*
(the storyline's). Given the other documents, the words' switches are coupled only through their total.
Replacing that coupling by its tangent makes the words independent, which is how every move here is
proposed; a Metropolis-Hastings step on the remainder makes it exact.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from storyweave.sampler.block import Block, Variant, at_last_repeats
from storyweave.sampler.channels import log_rising

_ROWS_AT_ONCE = 16


class Tokens(NamedTuple):
    """[width] what a sweep knows of the tokens of a row before it starts."""

    words: Array
    channels: Array
    base: Array
    occurrences: Array
    repeats: Array
    last: Array  # this is the word's last repeat
    free: Array  # it stands for the one token of a keyword, chosen at random, whose switch is summed out
    held: Array  # the word's topical tokens among those that keep their switch

    @classmethod
    def of(cls, block: Block, row: Array, topical: Array, uniforms: Array, variant: Variant) -> "Tokens":
        """`topical` and `uniforms` are [rows, width]; the latter choose the free tokens."""
        words, occurrences, repeats = block.words[row], block.occurrences[row], block.repeats[row]
        channels, last = block.word_channels[words], repeats == occurrences - 1
        switched = (channels == block.lengths.shape[1] - 1) & (occurrences > 0)
        held = jnp.zeros_like(occurrences)
        if variant.repeats:
            own = at_last_repeats(block, row, topical)
            held = own - (at_last_repeats(block, row, uniforms) * occurrences < own)
        held = jnp.where(switched, held, occurrences)
        return cls(words, channels, block.base[words], occurrences, repeats, last, last & switched, held)

    def held_background(self) -> Array:
        return self.occurrences - 1 - self.held


def token_uniforms(key: Array, block: Block, kinds: int, variant: Variant) -> Array:
    """[kinds, rows, width], drawn as far as the first row after the real ones."""
    rows, width = block.words.shape

    def draw(index: Array, uniforms: Array) -> Array:
        drawn = jax.random.uniform(jax.random.fold_in(key, index), (kinds, _ROWS_AT_ONCE, width))
        return lax.dynamic_update_slice_in_dim(uniforms, drawn, index * _ROWS_AT_ONCE, axis=1)

    trips = variant.trips(block.row_counts.sum() // _ROWS_AT_ONCE + 1)
    return lax.fori_loop(0, trips, draw, jnp.zeros((kinds, rows, width)))


class Tangent(NamedTuple):
    """The log joint's dependence on a document's number of topical keywords, and a line that touches it."""

    storylines: Array  # [slots] keyword totals, priors included
    background: Array
    switches: Array  # [2] topical and background tokens in all, priors included
    length: Array  # the document's keywords
    centre: Array  # where the line touches; must not depend on the switches being drawn

    def curve(self, topical: Array) -> Array:
        rest = self.length - topical
        switches = log_rising(self.switches[0], topical) + log_rising(self.switches[1], rest)
        return switches - log_rising(self.background, rest) - log_rising(self.storylines, topical)

    def odds(self) -> Array:
        """[slots] the exponential of the line's slope: what one more topical token is worth."""
        rest = self.length - self.centre
        switches = (self.switches[0] + self.centre) / (self.switches[1] + rest)
        return switches * (self.background + rest) / (self.storylines + self.centre)

    def log_acceptance(self, slots: Array, topical: Array) -> Array:
        """Of a move from the first of two slots and topical counts to the second."""
        pair = self._replace(storylines=self.storylines[slots])
        curves = pair.curve(jnp.stack([topical, jnp.full(2, self.centre)]))
        remainders = curves[0] - curves[1] - jnp.log(pair.odds()) * (topical - self.centre)
        return remainders[1] - remainders[0]


def draw_free(row: Tokens, storyline: Array, background: Array, odds: Array, uniforms: Array) -> Array:
    """Each word's topical count once its free token is drawn, from the word's two pseudo-counts."""
    topical = odds * (storyline + row.held)
    total = topical + background + row.held_background()
    return jnp.where(row.last, row.held + (row.free & (uniforms * total < topical)), 0.0)


def draw_repeats(
    row: Tokens,
    storyline: Array,
    background: Array,
    odds: Array,
    uniforms: Callable[[Array], Array],
    variant: Variant,
) -> Array:
    """Each word's topical count, drawn anew. `uniforms` are those of the tokens so many places earlier.

    The counts are tried in turn, and each takes over with its share of the probability so far.
    """
    occurrences = jnp.where(row.free, row.occurrences, 0.0)

    def try_next(count: Array, held: tuple[Array, Array]) -> tuple[Array, Array]:
        rest = jnp.maximum(occurrences - count, 1.0)
        gain = held[0] * odds * (storyline + count) * rest
        share = gain / (gain + (count + 1) * (background + (rest - 1)))
        return share, jnp.where((count < occurrences) & (uniforms(count) < share), count + 1.0, held[1])

    most = variant.trips(occurrences.max().astype(int))
    kept = jnp.where(row.last & ~row.free, row.occurrences, 0.0)
    return lax.fori_loop(0, most, try_next, (jnp.ones_like(kept), kept))[1]


def pick(scores: Array, uniforms: Array) -> Array:
    """An index along the first axis, drawn in proportion to exp(scores)."""
    weights = jnp.exp(scores - scores.max(axis=0))
    cumulative = jnp.cumsum(weights, axis=0)
    return jnp.argmax((cumulative >= uniforms * cumulative[-1]) & (weights > 0), axis=0)
