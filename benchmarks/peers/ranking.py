"""A small neural model that ranks an article's own title above other titles, in the manner of NSEM.

It follows the D²SEM paper's summary of NSEM, and is not that model. A title and a body each map to a
distribution over storylines; the two should agree, and so should similar articles of neighbouring days.
"""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from benchmarks.peers.files import Corpus, command_line, write_labels
from benchmarks.peers.minilm import embed

STORYLINES = 100
MARGIN = 2.0  # in the log probability that a body and a title draw the same storyline
CONTINUITY = 0.1  # the weight of agreeing with the day before, against that of the ranking
STEPS = 100  # a day
OPTIMISER = optax.adam(0.01)


def applies_to(corpus: Corpus) -> bool:
    return any(corpus.titles) and any(corpus.bodies)


def cluster(titles: np.ndarray, bodies: np.ndarray, days: np.ndarray, seed: int) -> np.ndarray:
    """From the embeddings of titles and of bodies. Each day starts from the weights of the day before."""
    # Both maps start equal, as their inputs lie in one space.
    start = jax.random.normal(jax.random.key(seed), (bodies.shape[1], STORYLINES))
    weights, labels = jnp.stack([start, start]), []
    earlier_bodies, earlier_shares = np.zeros_like(bodies[:1]), np.zeros((1, STORYLINES), np.float32)
    for day in np.unique(days):
        articles = np.stack([titles[days == day], bodies[days == day]])
        cosines = articles[1] @ earlier_bodies.T
        pull = np.maximum(cosines.max(axis=1, keepdims=True), 0) ** 2 * earlier_shares[cosines.argmax(axis=1)]
        weights = _train(weights, articles, pull)
        earlier_bodies, earlier_shares = articles[1], np.asarray(jax.nn.softmax(articles[1] @ weights[1]))
        labels.append(earlier_shares.argmax(axis=1))
    return np.concatenate(labels)


def _loss(weights: Array, articles: Array, pull: Array) -> Array:
    """`pull` is the distribution of each article's nearest of the day before, times their squared cosine."""
    titles, bodies = jax.nn.softmax(articles @ weights)
    agreement = jnp.log(bodies @ titles.T + 1e-9)
    ranking = jax.nn.relu(MARGIN - jnp.diag(agreement)[:, None] + agreement) * (1 - jnp.eye(len(bodies)))
    return ranking.mean() - CONTINUITY * (pull * bodies).sum(axis=1).mean()


@jax.jit
def _train(weights: Array, articles: Array, pull: Array) -> Array:
    def descend(_: Array, held: tuple[Array, optax.OptState]) -> tuple[Array, optax.OptState]:
        updates, state = OPTIMISER.update(jax.grad(_loss)(held[0], articles, pull), held[1])
        return held[0] + updates, state

    return jax.lax.fori_loop(0, STEPS, descend, (weights, OPTIMISER.init(weights)))[0]


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    corpus = arguments.corpus
    if not applies_to(corpus):
        parser.error("this model needs both titles and texts")
    labels = cluster(embed(corpus.titles), embed(corpus.bodies), corpus.days, arguments.seed)
    write_labels(arguments.labels, labels)


if __name__ == "__main__":
    main()
