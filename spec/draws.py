"""Two ways to draw one epoch from its priors: by the NumPyro model, and by Pólya urns, which scale.

Storylines are rows of the priors, then new ones in order of appearance.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import handlers
from scipy import sparse

from storyweave.corpus.bags import CHANNELS, KEYWORDS
from storyweave.spec.d2sem import Hyperparameters, Past, epoch_model


class EpochPrior(NamedTuple):
    """The arguments of `epoch_model`, with μ given and the sources sparse."""

    sources: tuple[sparse.csr_array, ...]  # for each channel, [rows, words]; the base completes each row to 1
    owners: np.ndarray  # [rows] the storyline
    places: np.ndarray  # [rows] which of its sources: 1 to M for the lags, M + 1 for the signature
    content_weights: np.ndarray  # [storylines, channels, M + 2] μ, the base first
    alphas: np.ndarray  # [storylines]
    birth_weight: float
    bases: tuple[np.ndarray, ...]
    newborn: np.ndarray
    background: float
    switch: np.ndarray

    def content(self, channel: int, storylines: int) -> tuple[sparse.csr_array, np.ndarray]:
        """The sparse parts and the sums of the content priors of this many storylines, new ones included."""
        weights, rows = self.content_weights[:, channel], len(self.owners)
        mixing = sparse.csr_array(
            (weights[self.owners, self.places], (self.owners, np.arange(rows))), shape=(storylines, rows)
        )
        sums = np.append(weights.sum(axis=1), np.full(storylines - len(weights), self.newborn[channel]))
        return mixing @ self.sources[channel], sums


class Draw(NamedTuple):
    storylines: np.ndarray  # [documents]
    switches: np.ndarray  # [keyword tokens] true for the background
    words: tuple[np.ndarray, ...]  # for each channel, [tokens]


def draw_with_urns(
    prior: EpochPrior,
    storylines: np.ndarray | int,
    token_documents: tuple[np.ndarray, ...],
    rng: np.random.Generator,
) -> Draw:
    """`storylines` are the documents' own, or the number of documents for which to draw them."""
    if isinstance(storylines, int):
        storylines = _seat(prior.alphas, prior.birth_weight, storylines, rng)
    count = max(len(prior.alphas), storylines.max() + 1)
    switches = rng.random(len(token_documents[KEYWORDS])) >= rng.beta(*prior.switch)
    words = []
    for channel, documents in enumerate(token_documents):
        # One more row, which is all base, is the background.
        rows, sums = prior.content(channel, count + 1)
        sums[count] = prior.background
        groups = (
            np.where(switches, count, storylines[documents]) if channel == KEYWORDS else storylines[documents]
        )
        fresh, origins = np.unique(urn_origins(groups, sums, rng), return_inverse=True)
        words.append(_from_priors(rows, sums, prior.bases[channel], groups[fresh], rng)[origins])
    return Draw(storylines, switches, tuple(words))


def draw_with_numpyro(
    prior: EpochPrior,
    storylines: np.ndarray | int,
    token_documents: tuple[np.ndarray, ...],
    rng: np.random.Generator,
) -> Draw:
    """Like `draw_with_urns`. Time and memory grow as tokens times words."""
    past, hyper = model_arguments(prior)
    given = {"content_weights": hyper.weight_means}
    if isinstance(storylines, int):
        documents = storylines
    else:
        documents, given["storylines"] = len(storylines), jnp.asarray(storylines)

    @jax.jit  # every epoch has new shapes, and one compilation is faster than one for each operation
    def run(key: jax.Array) -> list[jax.Array]:
        model = handlers.seed(handlers.condition(epoch_model, given), key)
        trace = handlers.trace(model).get_trace(past, hyper, documents, token_documents)
        return [trace[site]["value"] for site in ("storylines", "switches", *CHANNELS)]

    seats, switches, *words = map(np.array, run(jax.random.key(rng.integers(2**31))))
    return Draw(seats, switches > 0, tuple(words))


def model_arguments(prior: EpochPrior) -> tuple[Past, Hyperparameters]:
    """Dense, with the popularity already mixed."""
    count, _, sources = prior.content_weights.shape
    content = []
    for rows, base in zip(prior.sources, prior.bases, strict=True):
        content.append(np.zeros((count, sources - 1, len(base))))
        content[-1][prior.owners, prior.places - 1] = rows.toarray() + np.outer(1 - rows.sum(axis=1), base)
    past = Past(jnp.asarray(prior.alphas)[:, None], tuple(map(jnp.asarray, content)))
    hyper = Hyperparameters(
        base=tuple(map(jnp.asarray, prior.bases)),
        popularity_weights=jnp.ones((count, 1)),
        weight_means=jnp.asarray(prior.content_weights),
        weight_shape=1.0,  # plays no part, as μ is given
        birth_weight=prior.birth_weight,
        newborn=jnp.asarray(prior.newborn),
        background=prior.background,
        switch=jnp.asarray(prior.switch),
    )
    return past, hyper


def urn_origins(groups: np.ndarray, concentrations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each outcome, the one whose value it repeats; itself, if it is drawn afresh from its group's prior.

    After i outcomes, the next is fresh with probability A / (A + i), or else copies one of them at random.
    """
    order = np.argsort(groups, kind="stable")
    ordered, places = groups[order], np.arange(len(groups))
    starts = np.searchsorted(ordered, ordered)
    picks = rng.random(len(groups)) * (places - starts + concentrations[ordered])
    parents = np.minimum(starts + picks.astype(np.int64), places)
    while (parents != (grandparents := parents[parents])).any():
        parents = grandparents
    origins = np.empty_like(order)
    origins[order] = order[parents]
    return origins


def _seat(alphas: np.ndarray, birth_weight: float, documents: int, rng: np.random.Generator) -> np.ndarray:
    weights = np.append(alphas, birth_weight)
    origins = urn_origins(np.zeros(documents, int), weights.sum(keepdims=True), rng)
    fresh, origins = np.unique(origins, return_inverse=True)
    seats = rng.choice(len(weights), len(fresh), p=weights / weights.sum())
    born = seats == len(alphas)
    seats[born] += np.arange(born.sum())
    return seats[origins]


def _from_priors(
    rows: sparse.csr_array, sums: np.ndarray, base: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A word for each of `groups`, from its sparse row or, past the end of that, from the base."""
    masses = np.append(0.0, np.cumsum(rows.data))
    picks = masses[rows.indptr[groups]] + rng.random(len(groups)) * sums[groups]
    entries = np.searchsorted(masses, picks, side="right") - 1
    within = entries < rows.indptr[groups + 1]
    words = rng.choice(len(base), len(groups), p=base)
    words[within] = rows.indices[entries[within]]
    return words
