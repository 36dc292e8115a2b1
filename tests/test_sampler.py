"""The step from epoch to epoch: blocks, capacity, history, waking, merges and compilation."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import gammaln
from tiny_epochs import EPOCH, SETTINGS, WORD_CHANNELS, bags_of, remembered

from storyweave.corpus.bags import KEYWORDS, Bags
from storyweave.diagnostics.scores import score
from storyweave.sampler import kernel, lag_weights, merges, rows, shapes
from storyweave.sampler.channels import log_rising
from storyweave.sampler.closing import PRUNED_BELOW, close
from storyweave.sampler.d2sem import Memory, assign, schedule_of, step
from storyweave.sampler.opening import Opening
from storyweave.sampler.placement import join_blocks, run_blocks
from storyweave.sampler.rows import keep_largest
from storyweave.sampler.settings import Settings

OWN_WORDS, LENGTH = 14, 10


def news(stories, seed=0):
    """A document for each story number, with ten of that story's fourteen words."""
    rng, stories = np.random.default_rng(seed), np.asarray(stories)
    words = stories[:, None] * OWN_WORDS + np.sort(
        rng.random((len(stories), OWN_WORDS)).argsort()[:, :LENGTH]
    )
    parts = (
        np.ones(words.size, np.int32),
        words.ravel().astype(np.int32),
        LENGTH * np.arange(len(stories) + 1),
    )
    width = int(words.max()) + 1
    return Bags(sparse.csr_array(parts, shape=(len(stories), width)), np.full(width, KEYWORDS, np.int8))


def fold(epochs, settings=Settings()):  # noqa: B008
    memory, results = Memory.empty(settings), []
    for epoch, stories in epochs.items():
        memory, result = step(memory, epoch, news(stories, epoch), settings)
        results.append(result)
    return memory, results


def test_log_rising_is_accurate_where_float32_lgamma_is_not():
    start, steps = np.meshgrid([1e-8, 0.01, 1, 7.5, 1e3, 1e8], [0, 0.5, 1, 3, 200])
    expected = gammaln(start + steps) - gammaln(start)
    np.testing.assert_allclose(
        log_rising(np.float32(start), np.float32(steps)), expected, rtol=2e-6, atol=2e-5
    )


def test_keep_largest_keeps_each_rows_largest_values():
    dense = np.random.default_rng(0).random((30, 9)).astype(np.float32) ** 8
    dense[dense < 0.01] = 0
    expected = np.where(dense >= np.sort(dense)[:, [-3]], dense, 0)
    np.testing.assert_array_equal(keep_largest(sparse.csr_array(dense), 3).toarray(), expected)


def test_keep_largest_weighs_columns_and_keeps_the_first_of_equals():
    matrix = sparse.csr_array(np.array([[1, 1, 1, 1], [0, 5, 0, 0], [2, 2, 2, 1], [1, 3, 3, 0]], np.float32))
    kept = keep_largest(matrix, 2, weights=np.array([1, 1, 1, 3]))
    assert kept.toarray().tolist() == [[1, 0, 0, 1], [0, 5, 0, 0], [2, 0, 0, 1], [0, 3, 3, 0]]


def test_work_in_parts_gives_what_it_gives_whole(monkeypatch):
    epochs = dict.fromkeys(range(3), np.repeat(np.arange(12), 5))
    whole = fold(epochs)[1][-1]
    monkeypatch.setattr(rows, "_VALUES_AT_ONCE", 50)
    monkeypatch.setattr(lag_weights, "_ENTRIES_AT_ONCE", 30)
    monkeypatch.setattr(merges, "_PAIRS_AT_ONCE", 2)
    in_parts = fold(epochs)[1][-1]
    np.testing.assert_array_equal(in_parts.storylines, whole.storylines)
    np.testing.assert_allclose(in_parts.content_weights, whole.content_weights, rtol=0.03)


def test_an_epoch_of_several_blocks_finds_its_stories():
    stories = np.random.default_rng(0).permutation(np.repeat(np.arange(41), [700, *[20] * 40]))
    assert len(Opening.of(Memory.empty(Settings()), 0, news(stories), Settings()).plan().jobs) > 2
    _, results = fold({0: stories, 1: stories})
    assert (
        score(np.tile(stories, 2), np.concatenate([result.storylines for result in results])).bcubed_f1 == 1
    )


def test_more_births_than_slots_are_all_found(monkeypatch):
    family = shapes.family_for(0)  # with a table that holds these 1,400 words for only 64 storylines
    monkeypatch.setattr(shapes, "_POSTS", family._replace(full=family.full._replace(lines=4096)))
    stories = np.repeat(np.arange(100), 2)
    assert Opening.of(Memory.empty(Settings()), 0, news(stories), Settings()).plan().jobs[0].births < 60
    assert score(stories, fold({0: stories})[1][0].storylines).bcubed_f1 == 1


def test_a_block_holds_few_candidates_however_many_storylines_live():
    memory, _ = fold({0: np.repeat(np.arange(1000), 2)})
    plan = Opening.of(memory, 1, news([5, 5, 700]), Settings()).plan()
    assert len(memory.storylines) == 1000
    assert plan.inherited.tolist() == [5, 700]


def test_300_epochs_compile_no_more_often_than_30():
    kernel.advance.clear_cache()
    rng, memory, compiled = np.random.default_rng(0), Memory.empty(Settings()), {}
    for epoch in range(300):  # new stories, and so new words, all the time
        stories = epoch + rng.integers(6, size=rng.integers(1, 30))
        memory, _ = step(memory, epoch, news(stories, epoch), Settings())
        compiled[epoch + 1] = kernel.advance._cache_size()
    assert compiled[300] == compiled[30] == 1


@pytest.mark.parametrize(("paper", "wakes"), [(False, True), (True, False)])
def test_a_dormant_storyline_wakes_but_not_in_the_papers_model(paper, wakes):
    others = np.repeat(np.arange(1, 9), 4)
    _, (first, _, last) = fold({0: [0] * 6 + [*others], 20: others, 40: [0] * 6}, Settings(paper=paper))
    assert (last.storylines == first.storylines[0]).all() == wakes
    assert (last.content_weights[0, KEYWORDS, -1] > 0) == wakes


def test_silent_epochs_are_masked(monkeypatch):
    monkeypatch.setattr(lag_weights, "NEGLIGIBLE", 0)
    stories = np.repeat(np.arange(8), 4)
    result = fold({0: stories, 2: stories, 3: stories[4:], 5: stories})[1][-1]
    for weights in result.content_weights[:, KEYWORDS, 1:-1], result.popularity_weights:
        assert (np.flatnonzero(weights[0]) + 1).tolist() == [3, 5]
        assert (np.flatnonzero(weights[1]) + 1).tolist() == [2, 3, 5]


def test_the_stored_mean_is_the_posterior_mean():
    before, bags = remembered(0), bags_of(["LPOaab", "LPaab", "LPOabb"])
    before = replace(before, popularity=replace(before.popularity, weights=np.array([50.0, 50, 1e-9, 1e-9])))
    opening = Opening.of(before, EPOCH, bags, SETTINGS)
    plan = opening.plan()
    placement = join_blocks(plan, run_blocks(plan, schedule_of(SETTINGS, plan.priors), SETTINGS, EPOCH))
    (after, result), topical = close(opening, plan.inherited, placement), placement.topical.sum(axis=0)
    assert result.storylines.tolist() == [3, 3, 3]
    base, weights = after.totals.base(uniform=False), result.content_weights[0, WORD_CHANNELS]
    means = [
        events.words.toarray() + events.base_shares[:, WORD_CHANNELS] * base
        for events in (before.events, after.events)
    ]
    expected = topical + weights[:, 0] * base + (weights[:, 1:3] * means[0].T).sum(axis=1)
    totals = np.bincount(WORD_CHANNELS, topical)[WORD_CHANNELS] + weights.sum(axis=1)
    np.testing.assert_allclose(means[1][-1] * totals, expected, atol=PRUNED_BELOW)
    sparse_sums = np.bincount(WORD_CHANNELS, after.events.words.toarray()[-1])
    np.testing.assert_allclose(sparse_sums + after.events.base_shares[-1], 1, rtol=1e-6)


def test_two_storylines_of_one_story_merge_under_the_older_number():
    stories = np.repeat(np.arange(8), 4)
    memory, _ = fold({0: stories})
    twin = replace(memory.storylines[np.array([2])], numbers=np.array([memory.births]))
    memory = replace(memory, storylines=memory.storylines + twin, births=memory.births + 1)
    after, result = step(memory, 1, news(stories, 1), Settings())
    assert result.merges.tolist() == [[8, 2]]
    assert result.storylines.tolist() == stories.tolist()
    assert after.storylines.numbers.tolist() == list(range(8))


def test_a_document_without_words_is_a_storyline_of_its_own():
    bags = news([0] * 5 + [1] * 5 + [2] * 5)
    empty = sparse.csr_array((2, bags.counts.shape[1]), dtype=np.int32)
    bags = replace(bags, counts=sparse.vstack([empty, bags.counts], format="csr"))
    assert step(Memory.empty(Settings()), 0, bags, Settings())[1].storylines[:3].tolist() == [0, 1, 2]


def test_assign_answers_for_each_document_as_if_it_were_alone():
    memory, _ = fold({0: np.repeat(np.arange(8), 4)})
    bags = news([3, 20, 20, 6])
    numbers, probabilities = assign(memory, 1, bags, Settings())
    assert numbers.tolist() == [3, -1, -1, 6]
    alone = [assign(memory, 1, bags[row : row + 1], Settings())[1][0] for row in range(4)]
    np.testing.assert_allclose(probabilities, alone, rtol=1e-5)


def test_the_birth_weight_is_learned_but_not_in_the_papers_model():
    steady = dict.fromkeys(range(12), np.repeat(np.arange(10), 4))
    fleeting = {epoch: np.repeat(np.arange(20) + 20 * epoch, 2) for epoch in range(12)}
    births = [fold(epochs)[0].popularity.weights[-1] for epochs in (steady, fleeting)]
    assert 3 * births[0] < births[1]
    assert fold(fleeting, Settings(paper=True))[0].popularity.weights[-1] == 1


def test_a_stream_of_one_story_is_one_storyline_until_another_comes():
    _, results = fold({0: [0] * 5, 1: [0] * 5, 2: [0, 0, 0, 1, 1, 1]})
    found = np.concatenate([result.storylines for result in results])
    assert score(np.array([0] * 13 + [1] * 3), found).bcubed_f1 == 1


def test_the_models_import_on_a_host_that_has_only_jax():
    script = """
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys(["arviz", "matplotlib", "pandas", "polars", "rich", "xarray"]))
for package in map(importlib.import_module, ["storyweave.sampler", "storyweave.spec"]):
    for module in pkgutil.iter_modules(package.__path__, package.__name__ + "."):
        print(importlib.import_module(module.name).__name__)
"""
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert {"storyweave.sampler.d2sem", "storyweave.spec.synthetic"} <= set(imported.stdout.split())
