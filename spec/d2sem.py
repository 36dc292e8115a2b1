"""One epoch of D²SEM, given the past: the definition that the sampler is tested against.

It is dense and meant for small epochs. Each channel numbers its own words from 0.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpyro
from jax import Array
from numpyro import distributions

from storyweave.corpus.bags import CHANNELS, KEYWORDS
from storyweave.spec.distributions import AroundCentres, DirichletCategorical, Restaurant


class Past(NamedTuple):
    """The posterior means of the inherited storylines.

    A storyline's content *sources* are the last M epochs, then the signature that it wakes with after a
    longer silence. Its popularity has the same M lags, then its size over its age if it is dormant.
    Whatever a storyline lacks is all zeros.
    """

    popularity: Array  # [storylines, M + 1] π
    content: tuple[Array, ...]  # for each channel, [storylines, M + 1, words] φ


class Hyperparameters(NamedTuple):
    base: tuple[Array, ...]  # for each channel, [words]
    popularity_weights: Array  # [storylines, M + 1] μ for π, which no single epoch can identify
    weight_means: Array  # [storylines, channels, M + 2] of μ: the base, then the sources; 0 where lacking
    weight_shape: float  # of the Gamma prior on each μ
    birth_weight: float  # β
    newborn: Array  # [channels] κ, a new storyline's concentration around the base
    background: float  # γ, the background's
    switch: Array  # [2] ζ, for the storyline and for the background


class Embeddings(NamedTuple):
    """A centroid channel, in units where documents scatter around their storyline with variance 1."""

    documents: Array  # those that have an embedding
    means: Array  # [storylines, dimensions] of the inherited storylines' centres
    precisions: Array  # [storylines]
    newborn_precision: float  # around a mean of 0
    power: float  # the exponent of this channel's likelihood; the process is generative at 1


def epoch_model(
    past: Past,
    hyper: Hyperparameters,
    documents: int,
    token_documents: tuple[Array, ...],
    embeddings: tuple[Embeddings, ...] = (),
) -> None:
    """Draw an epoch in which `token_documents` gives, for each channel, the document of each token.

    Sites: `content_weights` (μ; ignore it where its mean is 0), `storylines` (the inherited ones first),
    `switches` (1 for a background token), the words of each channel under its name, and `embeddings_0`, ...
    """
    present = hyper.weight_means > 0
    rates = hyper.weight_shape / jnp.where(present, hyper.weight_means, 1.0)
    weights = present * numpyro.sample(
        "content_weights", distributions.Gamma(hyper.weight_shape, rates).to_event(3)
    )

    alphas = jnp.sum(hyper.popularity_weights * past.popularity, axis=1)
    storylines = numpyro.sample("storylines", Restaurant(alphas, hyper.birth_weight, documents))

    # One χ for the whole epoch decides, token by token, between storyline and background.
    one_group = jnp.zeros_like(token_documents[KEYWORDS])
    switches = numpyro.sample("switches", DirichletCategorical(hyper.switch[None], one_group))

    for channel, name in enumerate(CHANNELS):
        base, own = hyper.base[channel], weights[:, channel]
        inherited = own[:, :1] * base + jnp.einsum("jm,jmw->jw", own[:, 1:], past.content[channel])
        newborn = jnp.tile(hyper.newborn[channel] * base, (documents, 1))
        priors, groups = jnp.vstack([inherited, newborn]), storylines[token_documents[channel]]
        if channel == KEYWORDS:
            priors, groups = (
                jnp.vstack([priors, hyper.background * base]),
                jnp.where(switches, len(priors), groups),
            )
        numpyro.sample(name, DirichletCategorical(priors, groups))

    sample_embeddings(embeddings, storylines)


def sample_embeddings(embeddings: tuple[Embeddings, ...], storylines: Array) -> None:
    """The sites `embeddings_0`, ... of documents in these storylines, the inherited ones first."""
    documents = len(storylines)
    for number, prior in enumerate(embeddings):
        means = jnp.vstack([prior.means, jnp.zeros((documents, prior.means.shape[1]))])
        precisions = jnp.append(prior.precisions, jnp.full(documents, prior.newborn_precision))
        with numpyro.handlers.scale(scale=prior.power):
            numpyro.sample(
                f"embeddings_{number}", AroundCentres(means, precisions, storylines[prior.documents])
            )
