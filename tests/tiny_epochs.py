"""Tiny epochs with a real history, and their exact posteriors from the NumPyro model."""

import itertools
from dataclasses import dataclass, replace
from functools import cache
from math import comb

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer.util import log_density
from scipy import sparse

from storyweave.corpus.bags import CHANNELS, KEYWORDS, Bags
from storyweave.sampler.batch import Batch
from storyweave.sampler.d2sem import Memory
from storyweave.sampler.hyperparameters import Concentrations
from storyweave.sampler.opening import Opening
from storyweave.sampler.packing import Packed, pack
from storyweave.sampler.settings import Settings
from storyweave.sampler.shapes import family_for
from storyweave.sampler.tables import Events, Storylines
from storyweave.spec import d2sem as spec

# Two locations (L, M), two persons (P, Q), two organizations (O, N) and four keywords.
VOCABULARY = "LMPQONabcd"
WORD_CHANNELS = np.array([0, 0, 1, 1, 2, 2, 3, 3, 3, 3], np.int8)
SETTINGS = Settings(history=2, exact=True)
EPOCH = 10


def bags_of(texts, embeddings=None):
    counts = np.array([[text.count(word) for word in VOCABULARY] for text in texts], np.int32)
    return Bags(sparse.csr_array(counts), WORD_CHANNELS, embeddings)


def remembered(dimensions):
    """A storyline that was active in both of the last epochs, and a dormant one."""
    rng = np.random.default_rng(1)
    memory = Memory.empty(SETTINGS)
    vectors = rng.normal(size=(2, dimensions)).astype(np.float32)
    earlier = bags_of(["LPOaabb", "MQNccdd"], vectors if dimensions else None)
    storylines = replace(
        Storylines.born(np.array([3, 5]), SETTINGS.history, len(VOCABULARY), dimensions),
        words=earlier.counts.astype(np.float32),
        lengths=np.array([[1.0, 1, 1, 4], [1, 2, 1, 5]]),
        documents=np.array([1.0, 2.0]),
        vectors=vectors,
        embedded=np.ones(2),
        last_epochs=np.array([EPOCH - 1, EPOCH - 4]),
        content_multipliers=rng.uniform(0.5, 2, (2, 4, 4)).astype(np.float32),
    )
    words = np.array([[0.6, 0, 0.5, 0, 0.3, 0, 0.5, 0.1, 0, 0], [0, 0.3, 0.4, 0, 0, 0, 0, 0.4, 0.3, 0]])
    events = Events(
        sparse.csr_array(words.astype(np.float32)),
        storylines=np.array([3, 3]),
        epochs=np.array([EPOCH - 1, EPOCH - 2]),
        base_shares=1 - words @ np.eye(4)[WORD_CHANNELS],
        evidence=np.array([[2.0, 3, 2, 4], [3, 2, 2, 3]]),
        popularity=np.array([0.5, 0.3]),
    )
    popularity = replace(memory.popularity, weights=np.array([1.0, 0.7, 1.2, 1.5]))
    totals = memory.totals.plus(earlier)
    return replace(
        memory, totals=totals, storylines=storylines, events=events, popularity=popularity, births=6
    )


class SmallBatch(Batch):
    base = np.array([0.5, 0.3, 0.4, 0.4, 0.2, 0.6, 0.3, 0.2, 0.2, 0.1])

    def centroids(self, storylines):
        """At full power the places would leave few states any probability."""
        return tuple(replace(c, power=0.5 / c.vectors.shape[1]) for c in super().centroids(storylines))


class SmallOpening(Opening):
    """Priors so weak that every correction term matters."""

    concentrations = Concentrations(np.array([1.5, 2.0, 1.0, 2.5]), 2.0, np.array([1.2, 0.8]))

    @property
    def batch(self):
        return SmallBatch(self.memory.totals, self.epoch, self.bags, self.settings)


@dataclass(frozen=True)
class Tiny:
    packed: Packed
    inherited: int
    entries: np.ndarray  # the places of the keywords among the stored counts
    storylines: np.ndarray  # [states, documents]
    topical: np.ndarray  # [states, entries]
    posterior: np.ndarray  # [states]

    def state(self, number):
        start = self.packed.unplaced()
        counts = self.packed.counts.data.astype(np.float32)
        counts[self.entries] = self.topical[number]
        start.slots[: self.storylines.shape[1]] = self.storylines[number]
        start.topical.ravel()[self.packed.last_tokens] = counts
        return start

    def read(self, state):
        """The storylines, new ones renumbered in order of appearance, and then the topical counts."""
        assert not state.overflowed
        labels = {slot: slot for slot in range(self.inherited)}
        slots = np.asarray(state.slots)[: self.storylines.shape[1]].tolist()
        topical = np.asarray(state.topical).ravel()[self.packed.last_tokens[self.entries]]
        return [labels.setdefault(slot, len(labels)) for slot in slots] + topical.astype(int).tolist()


@cache
def tiny(texts, history=True, embedded=False):
    embeddings = None
    if embedded:
        embeddings = np.random.default_rng(2).normal(size=(len(texts), 2)).astype(np.float32)
        embeddings[-1] = 0
    memory = remembered(2 * embedded)
    if not history:
        memory = replace(
            memory, storylines=memory.storylines[np.arange(0)], events=memory.events[np.arange(0)]
        )
    opening = SmallOpening.of(memory, EPOCH, bags_of(texts, embeddings), SETTINGS)
    plan = opening.plan()
    (job,) = plan.jobs
    packed = pack(plan.counts, job.documents, plan.priors, job.storylines, family_for(0), job.births)
    entries = np.flatnonzero(WORD_CHANNELS[packed.counts.indices] == KEYWORDS)
    return Tiny(packed, len(plan.inherited), entries, *enumerate_posterior(opening, plan.priors, entries))


def with_unseen_word(probabilities):
    """The sampler leaves out the words that no document has had. Here one stands for them all."""
    seen = probabilities.sum(axis=-1, keepdims=True)
    return np.concatenate([probabilities, np.where(seen > 0, np.maximum(1 - seen, 1e-9), 0)], axis=-1)


def specification(opening, priors):
    """The model's arguments, with the history made dense without the sampler's mixing code."""
    memory, base = opening.memory, opening.batch.base
    storylines, events, newborn = memory.storylines, memory.events, opening.concentrations.newborn
    content, popularity = np.zeros((len(storylines), 3, len(base))), np.zeros((len(storylines), 3))
    for row, lag in enumerate(EPOCH - events.epochs):
        owner = storylines.numbers.tolist().index(events.storylines[row])
        content[owner, lag - 1] = events.words.toarray()[row] + events.base_shares[row, WORD_CHANNELS] * base
        popularity[owner, lag - 1] = events.popularity[row]
    for owner in np.flatnonzero(~popularity.any(axis=1)):
        signature, total = storylines.words.toarray()[owner], storylines.lengths[owner] + newborn
        rest = total - np.bincount(WORD_CHANNELS, signature)
        content[owner, -1] = (signature + rest[WORD_CHANNELS] * base) / total[WORD_CHANNELS]
        popularity[owner, -1] = storylines.documents[owner] / (EPOCH - storylines.last_epochs[owner])
    masks = [channel == WORD_CHANNELS for channel in range(len(CHANNELS))]
    hyper = spec.Hyperparameters(
        tuple(with_unseen_word(base[mask]) for mask in masks),
        np.tile(memory.popularity.weights[:-1], (len(storylines), 1)),
        opening.history(storylines, events)[1] * storylines.content_multipliers,
        2.0,
        memory.popularity.weights[-1],
        *opening.concentrations,
    )
    dense = opening.batch.counts.toarray()
    tokens = [np.divmod(np.repeat(np.arange(dense[:, m].size), dense[:, m].ravel()), m.sum()) for m in masks]
    data = {name: words for name, (_, words) in zip(CHANNELS, tokens, strict=True)}
    embeddings = ()
    for number, prior in enumerate(priors.centroids):
        rows = np.flatnonzero(prior.present)
        embeddings += (
            spec.Embeddings(rows, prior.means, prior.precisions, prior.newborn_precision, prior.power),
        )
        data[f"embeddings_{number}"] = prior.vectors[rows].T
    past = spec.Past(popularity, tuple(with_unseen_word(content[..., mask]) for mask in masks))
    arguments = past, hyper, len(dense), tuple(documents for documents, _ in tokens), embeddings
    return arguments, data | {"content_weights": np.where(hyper.weight_means > 0, hyper.weight_means, 1.0)}


def enumerate_posterior(opening, priors, entries):
    arguments, data = specification(opening, priors)
    inherited, occurrences = len(priors.popularity), opening.batch.counts.data[entries]
    labellings = [[]]
    for _ in range(len(opening.bags)):
        labellings = [[*z, label] for z in labellings for label in range(max([inherited - 1, *z]) + 2)]
    topicals = list(itertools.product(*(range(count + 1) for count in occurrences)))
    storylines, topical = (
        np.repeat(labellings, len(topicals), axis=0),
        np.tile(topicals, (len(labellings), 1)),
    )
    repeats = np.concatenate([np.arange(count) for count in occurrences])
    switches = (repeats >= np.repeat(topical, occurrences, axis=1)).astype(int)

    def log_joint(storylines, switches):
        sites = jax.tree.map(jnp.asarray, data) | {"storylines": storylines, "switches": switches}
        return log_density(spec.epoch_model, arguments, {}, sites)[0]

    logs = np.asarray(jax.jit(jax.vmap(log_joint))(storylines, switches), float)
    # One arrangement of a word's switches stands for all that have as many topical tokens.
    posterior = np.exp(logs - logs.max()) * np.vectorize(comb)(occurrences, topical).prod(axis=1)
    return storylines, topical, posterior / posterior.sum()
