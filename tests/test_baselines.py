"""Each baseline restricts D²SEM as its name says."""

import numpy as np
import pytest
from runs import assert_levels_nest, assert_same_tables, stream
from test_sampler import fold, news

import storyweave
from storyweave.cli import main
from storyweave.corpus.bags import KEYWORDS
from storyweave.diagnostics.recovery import lag_weights
from storyweave.sampler.opening import Opening
from storyweave.sampler.popularity import fixed_decay
from storyweave.sampler.settings import Settings

STORIES = np.repeat(np.arange(8), 4)


@pytest.mark.parametrize("baseline", ["fixed-decay", None])
def test_fixed_decay_gives_every_storyline_the_same_lag_shares(baseline):
    epochs = {epoch: STORIES[4 * (epoch == 6) :] for epoch in range(9)}
    weights = lag_weights(fold(epochs, Settings(baseline=baseline))[1][-1])[:, KEYWORDS:]
    expected = np.tile(fixed_decay(7), (8, 2, 1))
    expected[0, :, 1] = 0
    shares, expected = (values / values.sum(axis=-1, keepdims=True) for values in (weights, expected))
    assert np.isclose(shares, expected).all(axis=(0, 2)).tolist() == [bool(baseline)] * 2


def test_the_rcrp_seats_by_decayed_counts_and_recalls_only_the_latest_content():
    settings = Settings(baseline="rcrp")
    memory, results = fold({0: STORIES, 1: [*STORIES, 1, 1], 2: STORIES[4:], 3: STORIES}, settings)
    popularity = Opening.of(memory, 4, news(STORIES), settings).priors(np.arange(2)).popularity
    assert popularity == pytest.approx([[4, 0, 4, 4], [4, 4, 6, 4]] @ np.exp(-np.arange(4) / 2))
    weights = results[-1].content_weights[:2, KEYWORDS, 1:]
    assert np.argwhere(weights).tolist() == [[0, 1], [1, 0]]


def test_the_rcrps_storylines_do_not_wake():
    first, later = fold({0: STORIES, 8: STORIES}, Settings(baseline="rcrp"))[1]
    assert later.storylines.min() > first.storylines.max()


@pytest.mark.parametrize("paper", [False, True])
def test_a_fixed_number_is_never_exceeded(paper):
    settings = Settings(baseline="fixed-number", storylines=2, paper=paper)
    results = fold({1000 * part: 8 * part + STORIES for part in range(3)}, settings)[1]
    assert set(np.concatenate([result.storylines for result in results])) == {0, 1}


def test_the_fixed_places_go_to_the_largest_stories():
    stories = np.repeat(np.arange(5), [3, 9, 3, 8, 7])
    (first,) = fold({0: stories}, Settings(baseline="fixed-number", storylines=3))[1]
    assert [set(first.storylines[stories == story]) for story in (1, 3, 4)] == [{0}, {1}, {2}]
    assert first.probabilities.min() > 0.5


def test_a_fixed_number_with_room_to_spare_changes_nothing():
    free, roomy = (
        fold({0: STORIES, 1: STORIES}, settings)[1][-1]
        for settings in (Settings(), Settings(baseline="fixed-number", storylines=100))
    )
    np.testing.assert_array_equal(free.storylines, roomy.storylines)
    np.testing.assert_array_equal(free.content_weights, roomy.content_weights)


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"baseline": "rcrp"}, 4),
        ({"baseline": "fixed-decay"}, 3),
        ({"baseline": "fixed-number", "storylines": 2}, 2),
    ],
)
def test_a_run_keeps_its_baseline_for_updates(options, count):
    documents = stream({"flood": [0, 1, 12], "strike": [0, 1, 2], "vote": [2, 3]})
    whole, parts = storyweave.fit(documents, **options), storyweave.fit(documents[:12], **options)
    parts.update(documents[12:])
    assert_same_tables(whole, parts)
    assert_levels_nest(whole)
    assert len(whole.storylines) == count


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--baseline rcrp --model ddcrp", "cannot go with --model ddcrp"),
        ("--baseline fixed-number", "Give --storylines"),
        ("--storylines 5", "is for --baseline fixed-number"),
        ("--baseline rcrp --storylines 5", "is for --baseline fixed-number"),
        ("--baseline fixed-number --storylines 0", "1 or more"),
    ],
)
def test_bad_combinations(options, cause, tmp_path, capsys):
    assert main(["fit", "news.csv", "--out", str(tmp_path / "run"), *options.split()]) == 1
    assert cause in capsys.readouterr().err


def test_an_unknown_baseline_is_refused():
    with pytest.raises(storyweave.InputError, match="--baseline must be one of"):
        storyweave.fit("news.csv", baseline="dsem")
