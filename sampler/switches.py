"""The switches that give each keyword token to its storyline or to the background.

Tokens of one word in one document are exchangeable, so the state holds only how many are *topical*
(the storyline's). Given the other documents, the words' switches are coupled only through their total.
Replacing that coupling by its tangent makes the words independent, which is how every move here is
proposed; a Metropolis-Hastings step on the remainder makes it exact.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from storyweave.sampler.block import (
    Block,
    State,
    Variant,
    background_tokens,
    is_last_repeat,
    spread_over_repeats,
)
from storyweave.sampler.channels import log_rising

_GRID = 8  # values of a repeated word's topical count that are compared at once


class Tokens(NamedTuple):
    """[rows, width] what a sweep knows of each token before it starts."""

    words: Array
    channels: Array
    base: Array
    occurrences: Array
    repeats: Array
    own: Array  # the word's tokens that this document now gives its storyline
    own_background: Array  # and the background
    last: Array  # this is the word's last repeat
    free: Array  # it stands for the one token of a keyword, chosen at random, whose switch is summed out
    held: Array  # the word's topical tokens among those that keep their switch
    free_uniforms: Array
    grid_uniforms: Array

    def row(self, index: Array) -> "Tokens":
        return jax.tree.map(lambda values: values[index], self)

    def held_background(self) -> Array:
        return self.occurrences - 1 - self.held


def describe_tokens(key: Array, block: Block, state: State, variant: Variant) -> Tokens:
    channels = block.word_channels[block.words]
    switched = (channels == block.lengths.shape[1] - 1) & (block.occurrences > 0)
    last = is_last_repeat(block)
    uniforms = jax.random.uniform(key, (3 if variant.repeats else 1, *block.words.shape))
    own, own_background = state.topical, background_tokens(block, state)
    held = jnp.zeros_like(own)
    if variant.repeats:
        held = spread_over_repeats(block, own - (uniforms[1] * block.occurrences < own))
        own, own_background = spread_over_repeats(block, own), spread_over_repeats(block, own_background)
    return Tokens(
        words=block.words,
        channels=channels,
        base=block.base[block.words],
        occurrences=block.occurrences,
        repeats=block.repeats,
        own=own,
        own_background=own_background,
        last=last,
        free=last & switched,
        held=jnp.where(switched, held, block.occurrences),
        free_uniforms=uniforms[0],
        grid_uniforms=uniforms[-1],
    )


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


def draw_free(row: Tokens, storyline: Array, background: Array, odds: Array) -> Array:
    """Each word's topical count once its free token is drawn, from the word's two pseudo-counts."""
    topical = odds * (storyline + row.held)
    total = topical + background + row.held_background()
    return jnp.where(row.last, row.held + (row.free & (row.free_uniforms * total < topical)), 0.0)


def draw_repeats(row: Tokens, current: Array, storyline: Array, background: Array, odds: Array) -> Array:
    """Each keyword's topical count, drawn among evenly spaced values that include the current one."""
    stride = jnp.ceil((row.occurrences + 1) / _GRID)
    grid = current % stride + stride * jnp.arange(_GRID)[:, None]
    topical = jnp.minimum(grid, row.occurrences)
    rest = row.occurrences - topical
    one = jnp.ones(())
    scores = log_rising(storyline, topical) + log_rising(background, rest) + topical * jnp.log(odds)
    scores -= log_rising(one, topical) + log_rising(one, rest)  # the binomial coefficient
    chosen = pick(jnp.where(grid == topical, scores, -jnp.inf), row.grid_uniforms)
    return jnp.where(row.free, current % stride + stride * chosen, current)


def pick(scores: Array, uniforms: Array) -> Array:
    """An index along the first axis, drawn in proportion to exp(scores)."""
    weights = jnp.exp(scores - scores.max(axis=0))
    cumulative = jnp.cumsum(weights, axis=0)
    return jnp.argmax((cumulative >= uniforms * cumulative[-1]) & (weights > 0), axis=0)
