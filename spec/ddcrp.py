"""The distance-dependent CRP on a window of posts: the definition that the sampler is tested against.

It is dense and meant for few posts. With no closed posts and one channel, it is the model of the slides.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpyro
from jax import Array
from numpyro import distributions

from storyweave.corpus.bags import CHANNELS
from storyweave.spec.d2sem import Embeddings, sample_embeddings
from storyweave.spec.distributions import DirichletCategorical


class Closed(NamedTuple):
    """The posts that have left the window. Their storylines are fixed, and numbered from 0."""

    times: Array  # [closed posts]
    storylines: Array  # [closed posts]
    counts: tuple[Array, ...]  # for each channel, [storylines, words]


class Hyperprior(NamedTuple):
    """The medians of log-normal distributions, and the standard deviation of their logarithms."""

    self_weight: float  # α
    time_scale: float  # a
    concentrations: Array  # [channels] η, the sum of each Dirichlet
    spread: float


def window_model(
    times: Array,
    closed: Closed,
    bases: tuple[Array, ...],
    hyperprior: Hyperprior,
    token_posts: tuple[Array, ...],
    embeddings: tuple[Embeddings, ...] = (),
) -> None:
    """Draw posts at these times, where `token_posts` gives, for each channel, the post of each token.

    Sites: `self_weight`, `time_scale`, `concentrations`, `links` (to the window's posts, then to the closed
    ones), the words of each channel under its name, and `embeddings_0`, ... `storylines` is derived.
    """
    self_weight, time_scale, concentrations = (
        numpyro.sample(
            name, distributions.LogNormal(jnp.log(getattr(hyperprior, name)), hyperprior.spread).to_event()
        )
        for name in ("self_weight", "time_scale", "concentrations")
    )
    gaps = jnp.abs(times[:, None] - jnp.append(times, closed.times))
    logits = jnp.fill_diagonal(-gaps / time_scale, jnp.log(self_weight), inplace=False)
    links = numpyro.sample("links", distributions.Categorical(logits=logits).to_event(1))
    storylines = numpyro.deterministic("storylines", storylines_of(links, closed))

    for channel, name in enumerate(CHANNELS):
        counts = jnp.pad(closed.counts[channel], [(0, len(times)), (0, 0)])
        priors = counts + concentrations[channel] * bases[channel]
        numpyro.sample(name, DirichletCategorical(priors, storylines[token_posts[channel]]))
    sample_embeddings(embeddings, storylines)


def storylines_of(links: Array, closed: Closed) -> Array:
    """Connected components. Links lead to a closed storyline, or to a cycle, which its first post names."""
    posts, inherited = len(links), len(closed.counts[0])
    onward = jnp.append(links, posts + jnp.arange(len(closed.times)))
    walk = [jnp.arange(posts)]
    for _ in range(2 * posts):
        walk.append(onward[walk[-1]])
    return jnp.append(inherited + jnp.arange(posts), closed.storylines)[jnp.stack(walk[posts:]).min(axis=0)]
