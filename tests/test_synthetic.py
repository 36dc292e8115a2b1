import itertools
import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np
import pytest
from numpyro import handlers
from scipy import sparse, stats

from storyweave.corpus.bags import CHANNELS, KEYWORDS
from storyweave.corpus.errors import InputError
from storyweave.spec.d2sem import epoch_model
from storyweave.spec.draws import EpochPrior, draw_with_urns, model_arguments
from storyweave.spec.profiles import lag_shares
from storyweave.spec.synthetic import WEIGHT_SHAPE, Scenario, stream

DRAWS = 4000
TOKEN_DOCUMENTS = (np.array([0, 0, 0, 1]), np.array([1, 2]), np.array([0]), np.array([0, 0, 0, 2]))
# Two storylines, with two lags and with a signature, under priors weak enough for every term to matter.
PRIOR = EpochPrior(
    sources=tuple(
        sparse.csr_array(np.roll([[0.8, 0, 0], [0, 0.5, 0.3], [0, 0, 0.9]], c, 1)) for c in range(4)
    ),
    owners=np.array([0, 0, 1]),
    places=np.array([1, 2, 3]),
    content_weights=np.array([[0.3, 1.5, 0.5, 0], [0.2, 0, 0, 1]])[:, None]
    * np.array([[1], [2], [3], [0.5]]),
    alphas=np.array([1.0, 0.5]),
    birth_weight=1.2,
    bases=(np.array([0.6, 0.3, 0.1]),) * 4,
    newborn=np.array([0.5, 1, 2, 0.7]),
    background=1.5,
    switch=np.array([1.5, 0.8]),
)


@pytest.fixture(scope="module")
def from_numpyro():
    def draw(key):
        model = handlers.seed(
            handlers.condition(epoch_model, {"content_weights": PRIOR.content_weights}), key
        )
        trace = handlers.trace(model).get_trace(*model_arguments(PRIOR), 3, TOKEN_DOCUMENTS)
        return [trace[name]["value"] for name in ("storylines", "switches", *CHANNELS)]

    return np.hstack(jax.jit(jax.vmap(draw))(jax.random.split(jax.random.key(0), DRAWS)))


def least_p_value(prior, reference):
    """Over all pairs of an epoch's variables (their values, and their equality), Bonferroni-corrected."""
    rng = np.random.default_rng(0)
    draws = (draw_with_urns(prior, 3, TOKEN_DOCUMENTS, rng) for _ in range(DRAWS))
    both = np.vstack([reference, *(np.concatenate([d.storylines, d.switches, *d.words]) for d in draws)])
    values = []
    for first, second in itertools.combinations(both.T, 2):
        for cells in 5 * first + second, first == second:
            table = np.array([np.bincount(half, minlength=25) for half in np.split(cells, 2)])
            values.append(stats.chi2_contingency(table[:, table.sum(axis=0) >= 20]).pvalue)
    return min(values) * len(values)


def test_the_urns_follow_the_numpyro_model(from_numpyro):
    assert least_p_value(PRIOR, from_numpyro) > 0.01


def test_that_comparison_notices_wrong_concentrations(from_numpyro):
    assert least_p_value(PRIOR._replace(content_weights=3 * PRIOR.content_weights), from_numpyro) < 0.01


def test_a_stream_through_numpyro():
    scenario = Scenario(documents=4, storylines=2, epochs=1, tokens=5, vocabulary=8, engine="numpyro")
    ((_, bags, truth),) = stream(scenario)
    ((_, twin, twin_truth),) = stream(replace(scenario, engine="numpy"))
    assert truth.storylines.tolist() == twin_truth.storylines.tolist()
    assert bags.counts.sum(axis=1).tolist() == twin.counts.sum(axis=1).tolist()


def test_words_come_from_the_planted_lag():
    """With few tokens and a weak prior, an epoch's words are mostly those of the lag that it depends on."""
    scenario = Scenario(
        documents=600,
        epochs=30,
        storylines=1,
        tokens=200,
        profiles=["0,1/persons=last"],
        renewal=0.5,
        history=2,
    )
    *_, (_, _, before), (_, _, last), (_, bags, now) = stream(scenario)

    def overlap(earlier, channel):
        words = np.flatnonzero(bags.word_channels == channel)
        seen = np.isin(words, earlier.topical.indices)
        return np.average(seen, weights=now.topical.toarray()[0, words])

    assert overlap(before, KEYWORDS) > overlap(last, KEYWORDS) + 0.2
    assert overlap(last, 1) > overlap(before, 1)
    assert now.content_weights[0, KEYWORDS].tolist() == [100, 0, 200, 0]
    assert now.content_weights[0, 1].tolist() == [25, 50, 0, 0]


def test_scripted_lifetimes_and_sizes():
    epochs = list(stream(Scenario(documents=6000, epochs=40, storylines=16, tokens=25, size_tail=0.5)))
    sizes = np.array([np.bincount(truth.storylines, minlength=16) for _, _, truth in epochs])
    assert sizes.sum() == 6000 and sizes[:, 0].sum() > 2 * sizes[:, 7].sum()
    long, short, intermittent, late = (np.flatnonzero(column) for column in sizes.T[:4])
    assert len(long) == 40 and np.ptp(short) < 4 and np.diff(intermittent).max() > 1
    assert late[0] >= 16 and late[-1] == 39

    topical = sum(t.topical[:, b.word_channels == KEYWORDS].sum() for _, b, t in epochs)
    keywords = sum(b.counts[:, b.word_channels == KEYWORDS].sum() for _, b, _ in epochs)
    assert keywords / 6000 == pytest.approx(22, rel=0.02) and topical / keywords == pytest.approx(
        0.7, abs=0.01
    )

    woken = 0
    for epoch, _, truth in epochs:
        recent = np.array([sizes[epoch - lag] * (lag <= epoch) for lag in range(1, 8)]).T[truth.active] > 0
        dormant = sizes[:epoch, truth.active].any(axis=0) & ~recent.any(axis=1)
        weights, woken = truth.content_weights[:, KEYWORDS], woken + dormant.sum()
        assert not weights[:, 1:-1][~recent].any() and ((weights[:, -1] > 0) == dormant).all()
        assert weights[recent.any(axis=1)].sum(axis=1) == pytest.approx(220)
    assert woken


def test_the_model_mode_draws_the_content_weights():
    epochs = stream(Scenario(mode="model", documents=2000, epochs=40, tokens=5, profiles=["last"]))
    weights = np.concatenate(
        [t.content_weights[t.popularity_weights[:, 0] > 0, KEYWORDS, 1] for *_, t in epochs]
    )
    assert stats.kstest(weights, stats.gamma(WEIGHT_SHAPE, scale=200 / WEIGHT_SHAPE).cdf).pvalue > 0.01


def test_the_vocabulary_holds_only_words_seen_so_far():
    seen = set()
    for _, bags, _ in stream(Scenario(documents=50, epochs=5, storylines=3)):
        seen |= set(bags.counts.indices)
        assert seen == set(range(len(bags.word_channels)))


def test_profiles():
    before, after = (lag_shares("3,1/keywords=last:20:weekly", epoch, 7) for epoch in (19, 20))
    assert before[0].tolist() == after[-1].tolist() == [0.75, 0.25, 0, 0, 0, 0, 0]
    assert before[KEYWORDS, 0] == 1 and after[KEYWORDS].tolist() == [0.5, 0, 0, 0, 0, 0, 0.5]
    assert lag_shares([0, 2], 0, 2)[0].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"profiles": ["daily"]}, "one of last"),
        ({"profiles": ["1,-1"]}, "not negative"),
        ({"profiles": ["places=two"]}, "no channel"),
        ({"profiles": ["last:two"]}, "Write a switch"),
        ({"profiles": ["last:5:nan"]}, "finite"),
        ({"profiles": "weekly"}, "as a list"),
        ({"history": 3}, "--history is 3"),
        ({"documents": 5}, "cannot make 12 storylines"),
        ({"tokens": 2.5}, "--tokens must be a whole number"),
        ({"background": 1}, "--background must be"),
        ({"kinds": ["brief"]}, "--kinds takes long"),
        ({"engine": "numpyro"}, "at most 100,000,000"),
        ({"mode": "model", "storylines": 3}, "only to --mode scripted"),
    ],
)
def test_bad_choices(choices, cause):
    with pytest.raises(InputError, match=cause):
        Scenario.chosen(choices)


def test_streams_need_neither_the_sampler_nor_the_file_libraries():
    script = "import sys, storyweave.spec.synthetic as s; next(s.stream(s.Scenario())); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"storyweave.sampler", "polars"} & set(modules)
