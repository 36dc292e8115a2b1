"""Windows of a few posts, with the exact posterior of their links from the NumPyro model."""

import itertools
from dataclasses import dataclass, replace
from functools import cache, cached_property

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer.util import log_density
from scipy import sparse
from tiny_epochs import WORD_CHANNELS, bags_of, with_unseen_word

from storyweave.corpus.bags import CHANNELS, KEYWORDS, Bags
from storyweave.sampler.ddcrp import Memory, Values
from storyweave.sampler.ddcrp.closing import close
from storyweave.sampler.ddcrp.memory import Draft
from storyweave.sampler.ddcrp.window import Window
from storyweave.sampler.packing import pack
from storyweave.sampler.settings import Settings
from storyweave.sampler.shapes import Family, Shape
from storyweave.spec import ddcrp as spec
from storyweave.spec.d2sem import Embeddings

HOUR = 3600.0
NOW = 1.7e9  # where float32 could not tell minutes apart
SETTINGS = Settings("ddcrp", exact=True)
_SLIDES = replace(SETTINGS, paper=True)
_SHAPE = Shape(width=16, documents=8, rows=16, vocabulary=32, slots=12, entries=32, lines=32)


@dataclass(frozen=True)
class Tiny:
    window: Window
    closed: Bags
    closed_storylines: np.ndarray

    @cached_property
    def packed(self):
        plan = self.window.plan_for(self.window.memory.values())
        (job,) = plan.jobs
        return pack(plan.counts, job.documents, plan.priors, job.storylines, Family(_SHAPE, _SHAPE), 6)

    @cached_property
    def arguments(self):
        """The kernel's posts, and its state with none placed."""
        return self.window.kernel_for(self.window.memory.values()).prepare(0, self.packed)

    @cached_property
    def all_links(self):
        posts = len(self.window.bags)
        return np.array(list(itertools.product(range(posts + len(self.closed)), repeat=posts)))

    def log_joints(self, links, values):
        """Of each row of `links`, and the storylines that they make."""
        window, totals = self.window, self.window.memory.totals
        masks = [totals.word_channels == channel for channel in range(len(CHANNELS))]
        owners = self.closed_storylines == np.unique(self.closed_storylines)[:, None]
        earlier = owners @ self.closed.counts.toarray()[:, : len(masks[0])]
        closed = spec.Closed(
            self.closed.times - NOW,
            self.closed_storylines,
            tuple(np.pad(earlier[:, mask], [(0, 0), (0, 1)]) for mask in masks),
        )
        bases = tuple(
            with_unseen_word(window.batch.base[mask]) if mask.any() else np.ones(1) for mask in masks
        )
        dense = window.batch.counts.toarray()
        tokens = [np.repeat(np.argwhere(dense[:, m]), dense[:, m][dense[:, m] > 0], axis=0).T for m in masks]
        data = {name: words for name, (_, words) in zip(CHANNELS, tokens, strict=True)}
        data |= {name: getattr(values, name) for name in ("self_weight", "time_scale", "concentrations")}
        embeddings = ()
        for number, prior in enumerate(window.plan.priors.centroids):
            rows = np.flatnonzero(prior.present)
            embeddings += (
                Embeddings(rows, prior.means, prior.precisions, prior.newborn_precision, prior.power),
            )
            data[f"embeddings_{number}"] = prior.vectors[rows].T
        hyperprior = spec.Hyperprior(1.0, 24 * HOUR, 10 * np.maximum(totals.mean_lengths(), 0.5), 1.5)
        arguments = window.times - NOW, closed, bases, hyperprior, tuple(p for p, _ in tokens), embeddings

        def log_joint(links):
            sites = jax.tree.map(jnp.asarray, data) | {"links": links}
            log, trace = log_density(spec.window_model, arguments, {}, sites)
            return log, trace["storylines"]["value"]

        logs, storylines = jax.jit(jax.vmap(log_joint))(links)
        return np.asarray(logs, float), np.asarray(storylines)

    @cached_property
    def enumerated(self):
        """Every state as the kernel has it, [states, 2, posts] slots and targets, and its probability."""
        links, posts = self.all_links, len(self.window.bags)
        logs, storylines = self.log_joints(links, self.window.memory.values())
        states = np.stack([storylines, np.where(links < posts, links, np.arange(posts))], axis=1)
        states, same = np.unique(states, axis=0, return_inverse=True)
        posterior = np.bincount(same.ravel(), np.exp(logs - logs.max()))
        return states, posterior / posterior.sum()


def tiny_window(bags, fixed, closed=None, storylines=(), settings=SETTINGS):
    memory, storylines = Memory.empty(settings, fixed), np.array(storylines, int)
    if closed is not None:
        chances = sparse.csr_array(np.eye(storylines.max() + 1)[storylines])
        draft = Draft(storylines, chances, 0 * storylines, 0 * storylines, np.full(chances.shape[1], -1))
        memory, result = close(replace(memory, draft=draft), 0, closed, settings)
        assert result.storylines.tolist() == storylines.tolist()
    return Tiny(Window.of(memory, 1, [bags], settings), bags[:0] if closed is None else closed, storylines)


def posts_of(texts, hours, embeddings=None):
    return replace(bags_of(texts, embeddings), times=NOW + HOUR * np.array(hours))


_WEAK = Values(0.7, 1.3 * HOUR, np.array([1.5, 2.0, 1.0, 6.0]))


@cache
def five_posts():
    """The slides' model. The first post fills two rows, with its long run of one word across both."""
    texts = "LLLPPPPOOaaaaaaaaab", "LLaabb", "LQaacc", "MNbbccd", "Pbccdd"
    return tiny_window(posts_of(texts, [0, 0.2, 0.2, 1, 2.5]), _WEAK, settings=_SLIDES)


@cache
def after_closed_posts():
    vectors = np.random.default_rng(2).normal(size=(8, 2)).astype(np.float32)
    vectors[-1] = 0
    closed = posts_of(("LPOaa", "LPb", "MQNcdd"), [-1.5, -0.6, -0.1], vectors[:3])
    tiny = tiny_window(
        posts_of(("Lab", "Mb", "Qc", "Nad", "cc"), [0, 0.3, 0.4, 1, 2], vectors[3:]), _WEAK, closed, [0, 0, 1]
    )
    # So few embeddings would hardly be trusted, and a fault in their channel would not show.
    priors = tiny.window.plan.priors
    meaning, places = priors.centroids
    strong = replace(priors, centroids=(replace(meaning, power=0.8), replace(places, power=0.02)))
    vars(tiny.window)["plan"] = tiny.window.plan._replace(priors=strong)
    return tiny


@cache
def slides():
    """The posts of the slides' example, and its values: α = 0.1, a = 2 hours, and η = 0.01 for each word."""
    texts = (
        "strong start barcelona",
        "dog tuxedo bought county credit card",
        "messi scores barcelona",
        "yellow card messi",
    )
    words = list(dict.fromkeys(" ".join(texts).split()))
    counts = sparse.csr_array(np.array([[text.split().count(word) for word in words] for text in texts]))
    times = np.array(
        ["2015-10-01T13:15", "2015-10-01T13:23", "2015-10-01T13:39", "2015-10-08T10:15"], "M8[s]"
    )
    bags = Bags(
        counts,
        np.full(len(words), KEYWORDS, WORD_CHANNELS.dtype),
        times=NOW + (times - times[0]).astype(float),
    )
    return tiny_window(bags, Values(0.1, 2 * HOUR, 0.01 * len(words)), settings=_SLIDES)
