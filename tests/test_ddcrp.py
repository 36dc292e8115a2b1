"""The dd-CRP over streams: its links, its memory, what it learns, and its synthetic posts."""

from dataclasses import replace
from functools import cache

import jax
import numpy as np
import polars as pl
import pytest
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components

import storyweave
from storyweave.corpus.bags import KEYWORDS, Bags
from storyweave.diagnostics.post_recovery import compare_posts, steps
from storyweave.diagnostics.recovery import final_numbers
from storyweave.diagnostics.scores import score
from storyweave.sampler.ddcrp import Memory, Values, assign, step
from storyweave.sampler.ddcrp.closing import published_links
from storyweave.sampler.ddcrp.evidence import TIME_SCALES
from storyweave.sampler.ddcrp.memory import Draft
from storyweave.sampler.ddcrp.trails import Trails, link_masses
from storyweave.sampler.ddcrp.window import Window
from storyweave.sampler.settings import Settings
from storyweave.spec.posts import DAY, PostScenario, draw_links, stream
from storyweave.state import _leaves

SETTINGS = Settings("ddcrp")
# Storylines last for days, so many links cross from one epoch to another.
SLOW = PostScenario(documents=240, epochs=12, time_scale=24, self_weight=3)


@cache
def drawn(scenario=SLOW):
    epochs, bags, truths = zip(*stream(scenario), strict=True)
    return list(zip(epochs, bags, strict=True)), np.concatenate([truth.storylines for truth in truths])


def fitted(epochs, settings=SETTINGS, memory=None):
    """The last memory, and each post's storyline after all merges and its link."""
    memories, results = zip(*steps(epochs, settings, memory), strict=True)
    final = final_numbers(memories[-1].births, np.concatenate([result.merges for result in results]))
    first, links, chances = (
        np.concatenate([getattr(result, name) for result in results])
        for name in ("storylines", "links", "probabilities")
    )
    assert ((chances >= 0) & (chances <= 1)).all()
    return memories[-1], final[first], links


def stored(memory):
    return list(_leaves(memory, "memory"))


def test_simulated_links_follow_the_prior():
    times, rng = np.array([0, 0.3, 0.3, 1.5, 4]), np.random.default_rng(0)
    copies = 4000  # so far apart that no link leads from one to another
    links = draw_links((times + 100 * np.arange(copies)[:, None]).ravel(), 0.4, rng).reshape(copies, -1) % 5
    weights = np.where(np.eye(5), 0.4, np.exp(-np.abs(times - times[:, None])))
    for drawn_links, row in zip(links.T, weights, strict=True):
        assert stats.chisquare(np.bincount(drawn_links), copies * row / row.sum()).pvalue > 1e-4


def test_link_masses_are_the_sums_over_all_other_posts():
    times = 1.7e9 + np.sort(np.random.default_rng(0).integers(10**6, size=30)).astype(float)
    none = Trails.of_posts(0, times[:0])
    closed = none.joined(Trails.of_posts(0, times[:6]), np.arange(6) % 2)
    closed = closed.joined(Trails.of_posts(6, times[6:10]), np.array([0, 0, 1, 0, 1, 2]))
    weights = np.exp(-np.abs(times[10:, None] - times)[..., None] / TIME_SCALES)
    assert closed.posts.tolist() == [7, 8, 9]
    np.testing.assert_allclose(link_masses(closed, times[10:]), weights.sum(axis=1) - 1, 1e-5, 1e-9)


def test_links_to_open_posts_pass_on_to_fixed_ones():
    # Posts 0 to 5 close. Storyline 0 is inherited, and its last closed post is the 77th.
    labels = np.array([0, 0, 1, 1, 2, 2, 0, 1, 1, 2, 2])
    targets = np.array([0, 6, 7, 3, 9, 10, 6, 8, 3, 10, 9])
    assert published_links(targets, labels, 6, 100, np.array([77])).tolist() == [77, 77, 103, 103, 104, 104]


@pytest.mark.parametrize("offline", [False, True])
def test_links_make_the_storylines(offline):
    """With the slides' model, as merges by rule join storylines without a link."""
    epochs, gold = drawn()
    memory, storylines, links = fitted(epochs, replace(SETTINGS, offline=offline, paper=True))
    graph = sparse.csr_array((np.ones(len(links)), (np.arange(len(links)), links)), (len(links),) * 2)
    days = np.concatenate([np.full(len(bags), epoch) for epoch, bags in epochs])
    assert score(connected_components(graph, directed=False)[1], storylines).bcubed_f1 == 1
    assert score(gold, storylines).bcubed_f1 > 0.95
    assert (days[links] < days).any()
    assert (days[links] > days).any() == offline
    assert not len(memory.draft)


def test_streaming_is_as_good_as_offline():
    epochs, gold = drawn(replace(SLOW, epochs=20, documents=400, tokens=8))
    found = [fitted(epochs, replace(SETTINGS, offline=offline))[1:] for offline in (False, True)]
    streaming, offline = (score(gold, storylines).bcubed_f1 for storylines, _ in found)
    assert streaming > max(offline - 0.02, 0.9)
    assert all((storylines[links] == storylines).all() for storylines, links in found)


@pytest.mark.parametrize(("followers", "storylines"), [(0, 1), (8, 2)])
def test_offline_a_stray_first_post_does_not_take_its_storyline_into_another(followers, storylines):
    def posts(day, count, subject):
        counts = np.tile(np.arange(24) // 12 == subject, (count, 1)).astype(np.int32)
        channels, times = np.full(24, KEYWORDS, np.int8), np.full(count, float(day * DAY))
        return day, Bags(sparse.csr_array(counts), channels, times=times)

    # The sampler has put the post of day 1, which has the words of day 0, with those of day 2.
    epochs = [posts(0, 6, 0), posts(1, 1, 0), posts(2, followers, 1)][: 1 + storylines]
    labels = np.repeat([0, 1], [6, 1 + followers])
    certain = sparse.csr_array(np.eye(2, dtype=np.float32)[labels])
    draft = Draft(labels, certain, np.zeros_like(labels), 6 * labels, np.full(2, -1))
    settings = replace(SETTINGS, offline=True)
    found = fitted(epochs, settings, replace(Memory.empty(settings), draft=draft))[1]
    assert len(set(found)) == storylines


def test_planted_values_are_recovered():
    scenario = PostScenario(documents=1000, epochs=10, self_weight=5.5)
    found = [compare_posts(replace(scenario, seed=seed), SETTINGS) for seed in range(5)]
    assert min(each.self_links for each in found) >= 200
    assert (np.median([each.errors for each in found], axis=0) < 0.2).all()


def test_fixed_values_stay():
    memory = fitted(drawn()[0][:3], memory=Memory.empty(SETTINGS, Values(time_scale=1234.0)))[0]
    assert memory.values().time_scale == 1234.0
    assert memory.values().self_weight != Memory.empty(SETTINGS).values().self_weight


def test_a_step_depends_on_the_seed_and_not_on_the_vocabularys_width():
    epochs = drawn()[0][:4]
    channels = drawn()[0][-1][1].word_channels

    def widened(bags):
        counts = bags.counts.copy()
        counts.resize(len(bags), len(channels))
        return Bags(counts, channels, times=bags.times)

    memory, _, links = fitted(epochs)
    again, _, same_links = fitted([(epoch, widened(bags)) for epoch, bags in epochs])
    assert stored(again) == stored(memory)
    assert (same_links == links).all()
    assert (fitted(epochs, replace(SETTINGS, seed=1))[2] != links).any()


def test_the_memory_keeps_nothing_of_the_posts_ahead():
    (epoch, bags), *later = drawn()[0]
    memory = step(Memory.empty(SETTINGS), epoch, bags, SETTINGS, later[:1])[0]
    assert memory.totals.documents == memory.storylines.documents.sum() == len(bags)
    assert len(memory.trails.posts) == len(memory.storylines)
    assert not len(memory.draft)


@pytest.mark.parametrize("offline", [False, True])
def test_posts_without_tokens_or_times_of_day(offline):
    epochs = []
    for epoch, bags in drawn()[0][:5]:
        kept = np.arange(len(bags)) > (len(bags) if epoch in (0, 3) else 1)
        counts = sparse.csr_array(bags.counts.toarray() * kept[:, None])
        epochs.append((epoch, replace(bags, counts=counts, times=np.full(len(bags), float(epoch * DAY)))))
    memory, storylines, links = fitted(epochs, replace(SETTINGS, offline=offline))
    empty = np.concatenate([bags.counts.sum(axis=1) == 0 for _, bags in epochs])
    assert (links[empty] == np.flatnonzero(empty)).all()
    assert (np.bincount(storylines)[storylines[empty]] == 1).all()
    assert len(set(storylines[~empty])) < (~empty).sum() / 2
    assert memory.trails.masses[np.isin(memory.storylines.numbers, storylines[empty])].sum() < 1e-9


def test_assign_finds_the_storyline_of_each_post_alone():
    epochs, gold = drawn()
    (epoch, bags), (memory, storylines, _) = epochs[-1], fitted(epochs[:-1])
    numbers, probabilities = assign(memory, epoch, bags, SETTINGS)
    known = dict(zip(gold.tolist(), storylines.tolist(), strict=False))
    assert np.mean(numbers == [known.get(story, -1) for story in gold[-len(bags) :]]) > 0.9
    for post in range(3):
        alone = assign(memory, epoch, bags[post : post + 1], SETTINGS)
        assert alone == (numbers[post], pytest.approx(probabilities[post], abs=1e-4))
    assert np.mean(assign(memory, epoch, replace(bags, times=None), SETTINGS)[0] == numbers) > 0.9
    assert (assign(memory, epoch, replace(bags, times=bags.times + 1000 * DAY), SETTINGS)[0] == -1).all()


def test_a_burst_is_cut_into_blocks_of_few_shapes(caplog):
    epochs, gold = drawn(PostScenario(documents=1500, epochs=1, self_weight=30))
    with jax.log_compiles():
        _, storylines, links = fitted(epochs)
    assert caplog.text.count("Compiling jit(advance)") <= 2
    assert (storylines[links] == storylines).all()
    assert score(gold, storylines).bcubed_f1 > 0.95


def test_offline_every_link_of_a_small_collection_is_possible():
    bags = [bags for _, bags in drawn(PostScenario(documents=1500, epochs=1, self_weight=30))[0]]
    streaming, offline = (
        Window.of(Memory.empty(SETTINGS), 0, bags, replace(SETTINGS, offline=mode)).plan.jobs
        for mode in (False, True)
    )
    assert len(streaming) > len(offline) == 1


def test_simulate_writes_times_and_links(tmp_path):
    files = storyweave.simulate(tmp_path / "posts.parquet", model="ddcrp", documents=200, epochs=3)
    posts, gold, links = pl.read_parquet(files.documents), pl.read_csv(files.gold), pl.read_csv(files.links)
    stories = dict(gold.rows())
    assert posts["date"].str.to_datetime(time_zone="UTC").is_sorted()
    assert posts["date"].n_unique() > 190
    assert [stories[post] for post in links["follows"]] == gold["story"].to_list()


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"model": "ddcrp", "storylines": 3}, "--storylines applies only to --model d2sem"),
        ({"time_scale": 3}, "--time-scale applies only to --model ddcrp"),
        ({"model": "ddcrp", "self_weight": 0}, "--self-weight must be a number"),
        ({"model": "lda"}, "--model takes d2sem, ddcrp"),
    ],
)
def test_options_that_do_not_suit_the_model_are_refused(tmp_path, choices, message):
    for command in storyweave.simulate, storyweave.recover:
        with pytest.raises(storyweave.InputError, match=message):
            command(tmp_path / "posts.csv", **choices)


def test_recover_writes_its_files_and_can_fail(tmp_path):
    planted = {"documents": 200, "epochs": 8, "self_weight": 1.7, "time_scale": 2.5}
    found = storyweave.recover(tmp_path, model="ddcrp", max_error=0.001, min_f1=0.9, **planted)
    assert [failure.split(",")[0] for failure in found.failures] == [
        f"The error of {name}" for name in ("α", "a in hours", "η of keywords")
    ]
    assert {path.name for path in tmp_path.iterdir()} == {"errors.csv", "values.csv", "values.png"}
