"""Predictive densities of the two kinds of channel: Dirichlet-multinomial and centroid."""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax


def log_rising(start: Array, steps: Array) -> Array:
    """log Γ(start + steps) - log Γ(start), the building block of every Dirichlet-multinomial.

    Stirling's series on the difference: two float32 `lgamma` values near a million would cancel to noise.
    """
    low = start + 2.0
    high = low + steps
    shift = jnp.log(start / (start + steps) * ((start + 1.0) / (start + steps + 1.0)))
    stirling = (low - 0.5) * jnp.log1p(steps / low) + steps * (jnp.log(high) - 1.0)
    return shift + stirling + _stirling_tail(high) - _stirling_tail(low)


def _stirling_tail(value: Array) -> Array:
    inverse_square = 1.0 / (value * value)
    return (1 / 12 - inverse_square * (1 / 360 - inverse_square / 1260)) / value


class Centroids(NamedTuple):
    """Normal beliefs about storylines' centres, in units where documents scatter with variance 1."""

    sums: Array  # [slots, dimensions] mean times precision
    precisions: Array  # [slots]
    squares: Array  # [slots] the squared length of each sum, kept so that scoring is one product

    @classmethod
    def of(cls, sums: Array, precisions: Array) -> "Centroids":
        return cls(sums, precisions, (sums * sums).sum(axis=-1))

    def add(self, slot: Array, vector: Array, sign: Array) -> "Centroids":
        """Observe `vector` in `slot`, `sign` times; a negative sign forgets it."""
        update = partial(lax.dynamic_update_index_in_dim, index=slot, axis=0)
        sums = update(self.sums, self.sums[slot] + sign * vector)
        # From the new sums: if the old ones were read again, XLA would copy them all.
        squares = update(self.squares, jnp.square(sums[slot]).sum())
        return Centroids(sums, update(self.precisions, self.precisions[slot] + sign), squares)

    def log_predictive(self, vector: Array, count: Array | float = 1.0) -> Array:
        """[slots] log density of `count` more vectors with this mean, up to a constant that slots share."""
        products = jnp.dot(self.sums, vector, precision="highest")
        distances = (vector * vector).sum() + (
            self.squares / self.precisions - 2 * products
        ) / self.precisions
        variances = 1.0 / count + 1.0 / self.precisions
        return -0.5 * (distances / variances + vector.size * jnp.log(variances))


class CentroidChannel(NamedTuple):
    """One embedding per document, and the prior of each slot's centre."""

    vectors: Array  # [documents, dimensions]
    present: Array  # [documents] 1.0, or 0.0 for a document without an embedding
    prior: Centroids
    power: Array  # the exponent of this channel's marginal likelihood

    def tally(self, slots: Array) -> Centroids:
        """The beliefs when each document is in this slot, or in none for -1."""
        weights = (slots >= 0) * self.present
        sums = self.prior.sums.at[slots].add(weights[:, None] * self.vectors)
        return Centroids.of(sums, self.prior.precisions.at[slots].add(weights))

    def log_likelihood(self, centroids: Centroids, document: Array) -> Array:
        return self.power * self.present[document] * centroids.log_predictive(self.vectors[document])
