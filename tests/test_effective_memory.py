"""A storyline's dependency length comes from the data: empty lags are dropped, and can return."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from tiny_epochs import EPOCH, SETTINGS, bags_of, remembered

import storyweave
from storyweave.corpus.bags import KEYWORDS
from storyweave.sampler.opening import Opening

SMALL = {"storylines": 4, "tokens": 40}


def test_the_planted_memory_is_reported_and_empty_lags_are_dropped(tmp_path):
    files = storyweave.simulate(tmp_path / "news.parquet", epochs=12, profiles=["last"], **SMALL)
    run = storyweave.fit(files.documents)
    # Silence lengthens a memory, so take the storyline that has none.
    steady = run.storylines.row(by_predicate=pl.col("epochs") == 12, named=True)
    assert steady["memory"] == pytest.approx(1, abs=0.15)
    weights = run.dependencies.filter(storyline=steady["storyline"], channel="keywords")
    assert weights["share"].tail(7).to_list() == [1, 0, 0, 0, 0, 0, 0]


def test_a_dropped_lag_returns():
    found = storyweave.recover(epochs=17, profiles=["last:10:weekly"], **SMALL).comparison
    before, after = (found.learned[found.epochs == epoch, KEYWORDS] for epoch in (9, 16))
    assert not before[:, 1:].any()
    assert after[:, 6].min() > 0.3
    assert after.mean(axis=0) @ np.arange(1, 8) == pytest.approx(4, abs=0.4)


def test_a_dropped_lag_leaves_the_prior_of_its_storyline_and_channel_only():
    memory, both = remembered(0), np.arange(2)
    multipliers = np.ones_like(memory.storylines.content_multipliers)
    multipliers[0, KEYWORDS, 2] = 0.01
    memory = replace(memory, storylines=replace(memory.storylines, content_multipliers=multipliers))
    opening = Opening.of(memory, EPOCH, bags_of(["LPOaab"]), SETTINGS)
    weights = opening.history(opening.memory.storylines, opening.memory.events)[1]
    assert weights[0, :, 2].all()
    weights[0, KEYWORDS, 2] = 0
    found, expected = opening.priors(both), opening.priors(both, weights)
    np.testing.assert_array_equal(found.words.toarray(), expected.words.toarray())
    np.testing.assert_array_equal(found.concentrations, expected.concentrations)
