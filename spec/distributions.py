"""The compound distributions that the models are written in.

Each draws its hidden parameter and then its outcomes, and gives their density with the parameter integrated
out. So a model reads like its generative story, and its discrete posterior can be enumerated exactly.
"""

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import gammaln
from numpyro import distributions


class DirichletCategorical(distributions.Distribution):
    """Each group draws a distribution from its Dirichlet; each outcome is drawn from its group's."""

    pytree_data_fields = ("concentrations", "groups")

    def __init__(self, concentrations: Array, groups: Array) -> None:
        self.concentrations = concentrations  # [groups, values]
        self.groups = groups  # [outcomes]
        super().__init__(event_shape=groups.shape, validate_args=False)

    @property
    def support(self) -> distributions.constraints.Constraint:
        values = distributions.constraints.integer_interval(0, self.concentrations.shape[1] - 1)
        return distributions.constraints.independent(values, 1)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        parameter_key, outcome_key = jax.random.split(key)
        # A Dirichlet draw in logarithms, as most concentrations are far below 1.
        logits = jax.random.loggamma(
            parameter_key, self.concentrations, (*sample_shape, *self.concentrations.shape)
        )
        return jax.random.categorical(outcome_key, logits[..., self.groups, :])

    def log_prob(self, value: Array) -> Array:
        counts = jnp.zeros(self.concentrations.shape).at[self.groups, value].add(1.0)
        sums = self.concentrations.sum(axis=1)
        values = gammaln(self.concentrations + counts) - gammaln(self.concentrations)
        return values.sum() - (gammaln(sums + counts.sum(axis=1)) - gammaln(sums)).sum()


class Restaurant(distributions.Distribution):
    """Draws from a Dirichlet process whose base has atoms of weight α, and weight β on everything else.

    The atoms are the values 0 to J - 1. New values are J, J + 1, ... in order of first appearance.
    """

    pytree_data_fields = ("atoms", "birth_weight")
    support = distributions.constraints.independent(distributions.constraints.nonnegative_integer, 1)

    def __init__(self, atoms: Array, birth_weight: float | Array, draws: int) -> None:
        self.atoms, self.birth_weight = atoms, birth_weight
        super().__init__(event_shape=(draws,), validate_args=False)

    def _next(self, sizes: Array) -> Array:
        """Log probabilities of the next value, given how often each has come."""
        weights = sizes.at[: self.atoms.size].add(self.atoms)
        unborn = self.atoms.size + jnp.count_nonzero(sizes[self.atoms.size :])
        return jnp.log(weights.at[unborn].set(self.birth_weight) / (weights.sum() + self.birth_weight))

    def _no_sizes(self) -> Array:
        return jnp.zeros(self.atoms.size + self.event_shape[0])

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        def seat(sizes: Array, uniform: Array) -> tuple[Array, Array]:
            cumulative = jnp.cumsum(jnp.exp(self._next(sizes)))
            value = jnp.argmax(cumulative > uniform * cumulative[-1])
            return sizes.at[value].add(1.0), value

        uniforms = jax.random.uniform(key, (*sample_shape, *self.event_shape))
        return jnp.vectorize(lambda row: jax.lax.scan(seat, self._no_sizes(), row)[1], signature="(n)->(n)")(
            uniforms
        )

    def log_prob(self, value: Array) -> Array:
        def seat(sizes: Array, value: Array) -> tuple[Array, Array]:
            return sizes.at[value].add(1.0), self._next(sizes)[value]

        return jax.lax.scan(seat, self._no_sizes(), value)[1].sum()


class AroundCentres(distributions.Distribution):
    """[dimensions, outcomes]: each group draws a Normal centre, and each outcome adds unit Normal noise.

    Not a `MultivariateNormal`: two of JAX's batched LAPACK calls at once can deadlock on two cores.
    """

    pytree_data_fields = ("means", "precisions", "groups")
    support = distributions.constraints.real_matrix

    def __init__(self, means: Array, precisions: Array, groups: Array) -> None:
        self.means, self.precisions = means, precisions  # [groups, dimensions] and [groups], of the centres
        self.groups = groups  # [outcomes]
        super().__init__(event_shape=(means.shape[1], groups.size), validate_args=False)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        centre_key, outcome_key = jax.random.split(key)
        centres = distributions.Normal(self.means.T, self.precisions**-0.5).sample(centre_key, sample_shape)
        return distributions.Normal(centres[..., self.groups]).sample(outcome_key)

    def log_prob(self, value: Array) -> Array:
        residuals = value.T - self.means[self.groups]
        sums = jnp.zeros(self.means.shape).at[self.groups].add(residuals)
        after = self.precisions.at[self.groups].add(1.0)
        shared = sums**2 / after[:, None] + jnp.log(self.precisions / after)[:, None]
        return distributions.Normal().log_prob(residuals).sum() + shared.sum() / 2
