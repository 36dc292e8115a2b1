"""Everything that goes through ArviZ. `.ci/arviz` runs this file under ArviZ 1.x too."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from runs import files_in, stream

import storyweave
from storyweave import InputError
from storyweave.cli import main
from storyweave.diagnostics.mixing import arviz, check_mixing, check_reach
from storyweave.sampler import memory, posterior, shapes
from storyweave.sampler.ddcrp.posterior import LinkPosterior
from storyweave.sampler.kernel import advance

NOISE = np.random.default_rng(0).normal(size=(4, 200))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic")
    plain = {"kinds": ["long"], "size_tail": 0.0, "vocabulary": 2000, "concentration": 40}
    files = storyweave.simulate(folder / "news.jsonl", documents=140, epochs=4, storylines=5, **plain)
    return storyweave.fit(files.documents, folder / "run")


@pytest.fixture(scope="module")
def diagnosed(run, tmp_path_factory):
    folder, before = tmp_path_factory.mktemp("diagnosis"), files_in(run.folder)
    diagnosis = run.diagnose(date(2024, 1, 4), draws=200, out=folder)
    assert files_in(run.folder) == before
    return diagnosis, folder


@pytest.mark.parametrize(
    ("values", "passes"),
    [
        (NOISE, True),
        (NOISE > 1.5, True),
        (np.ones((4, 200)), True),
        (np.arange(4)[:, None] // 3 * np.ones(200), False),
        (NOISE + [[0], [0], [0], [1.5]], False),
        (NOISE * [[1], [1], [1], [0]], False),
        (NOISE[:, :15], False),
        (np.tile(np.arange(200) < 100, (4, 1)), False),
    ],
    ids=["noise", "rare", "constant", "constant apart", "shifted", "one frozen", "short", "drifting alike"],
)
def test_mixing(values, passes):
    assert check_mixing(values).passed is passes


def test_reach_counts_the_sweeps_that_most_runs_need():
    short = -np.maximum([[60], [60], [60], [200]] - 10 * np.arange(1, 11), 0)
    assert check_reach(short, NOISE, 2)[2:] == (-40, 0, False, 6)
    assert check_reach(short, NOISE, 7)[2:] == (0, 3, True, 7)
    assert check_reach(short[2:], NOISE, 7)[3:] == (1, False, None)


def test_the_synthetic_stream_passes(diagnosed):
    diagnosis, _ = diagnosed
    assert diagnosis.passed, diagnosis.verdict
    assert diagnosis.verdict.startswith("Epoch 2024-01-04, block 1 of 1")
    assert "PASSED" in diagnosis.verdict


def test_arviz_reads_the_object_and_the_file_alike(diagnosed):
    (block,), folder = diagnosed[0].blocks, diagnosed[1]
    for data in block.data, arviz().from_netcdf(folder / "2024-01-04-block-1.nc"):
        assert data.posterior["weights"].dims == ("chain", "draw", "weight")
        np.testing.assert_array_equal(data.posterior["log_joint"], block.samples.kept["log_joint"])
        assert data.warmup_posterior["log_joint"].shape == (4, 50)
        rhat, ours = (
            arviz().rhat(data, var_names=["weights"])["weights"],
            block.checks.filter(variable="weights"),
        )
        np.testing.assert_allclose(rhat, ours["rhat"], rtol=1e-4)
        assert rhat["weight"].values.tolist() == ours["label"].to_list()
    for plot in "chains", "weights":
        assert (folder / f"2024-01-04-block-1-{plot}.png").read_bytes().startswith(b"\x89PNG")


def test_intervals_lie_around_the_weights_that_fit_reports(run, diagnosed):
    weights = diagnosed[0].weights.rename({"first_storyline": "storyline"})
    both = weights.join(run.dependencies, on=["storyline", "epoch", "channel", "lag"], suffix="_fit")
    assert len(both) == 5 * 4 * 3  # storylines, channels and lags
    for name in "weight", "share":
        assert (
            both.select(pl.col(f"{name}_fit").is_between(f"{name}_low", f"{name}_high").mean()).item() > 0.9
        )
    assert weights.filter(source="base")["share"].is_null().all()


def test_chains_that_cannot_move_their_documents_fail(run, monkeypatch, capsys, tmp_path):
    def stuck(seed, block, state, *arguments, **options):
        return advance(seed, block, state, *arguments, **options) if state.slots[0] < 0 else (state, None)

    monkeypatch.setattr(posterior, "advance", stuck)
    assert main(["diagnose", str(run.folder), "--draws", "40", "--out", str(tmp_path)]) == 1
    verdict = capsys.readouterr().out
    assert "FAILED" in verdict and "stuck apart" in verdict and "the number of storylines" in verdict


def test_frozen_weights_fail_though_the_storylines_mix(run, monkeypatch):
    monkeypatch.setattr(posterior, "draw_weights", lambda rng, observed, means, weights: weights)
    (block,) = run.diagnose(draws=10).blocks
    assert not block.checks.filter(variable="weights")["passed"].any()
    assert "weights μ" in block.verdict and "stuck apart" in block.verdict


def test_blocks_are_diagnosed_apart_and_reproducibly(monkeypatch):
    family = shapes.family_for(0)
    monkeypatch.setattr(shapes, "_POSTS", family._replace(full=family.small))
    run = storyweave.fit(stream({"flood": [0, 1], "strike": [0, 1]}, per_day=40), sweeps=1)
    both, first = run.diagnose(blocks=5, chains=2, draws=10), run.diagnose(chains=2, draws=10)
    assert [(block.block, block.blocks) for block in both.blocks] == [(1, 2), (2, 2)]
    ids = sorted(id_ for block in both.blocks for id_ in block.documents)
    assert ids == sorted(id_ for id_ in run.assignments["id"] if id_.split("-")[1] == "1")
    assert_frame_equal(both.weights.filter(block=1), first.weights, check_exact=True)
    assert "--draws 40" in both.verdict


def test_a_lone_first_document_has_no_pairs_or_weights(tmp_path):
    run = storyweave.fit(stream({"flood": [0]}, per_day=1), epoch="6h")
    diagnosis = storyweave.diagnose(run.folder, chains=2, draws=10, out=tmp_path)
    assert diagnosis.weights.is_empty()
    assert not {"together", "weights"} & set(diagnosis.blocks[0].data.posterior)
    assert len(list(tmp_path.glob("2024-03-01T000000+0000-block-1*"))) == 6


def test_an_updated_run_replays_unless_the_sampler_has_changed(monkeypatch):
    run = storyweave.fit(stream({"flood": [0, 1], "strike": [0, 1]}))
    run.update(stream({"flood": [0, 1, 2], "fire": [0, 1]}, hour=3))
    (block,) = run.diagnose("2024-03-02", chains=2, draws=10).blocks
    assert len(block.documents) == 12
    monkeypatch.setattr(memory, "_FIRST_BIRTH_WEIGHT", 1e30)
    with pytest.raises(InputError, match="another version"):
        run.diagnose("2024-03-02")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": ["2024-01-02", "2031-01-01"]}, "'2031-01-01'.* from 2024-01-01 to 2024-01-04"),
        ({"epochs": []}, "at least one epoch"),
        ({"chains": 1}, "--chains must be"),
        ({"draws": 2.5}, "--draws must be"),
        ({"blocks": 0}, "--blocks must be"),
        ({"seed": -1}, "--seed must be"),
        ({"group": "sport"}, "fitted with --group-by"),
        ({"device": "abacus"}, "--device must be"),
    ],
)
def test_bad_options_are_named(run, options, message):
    with pytest.raises(InputError, match=message):
        run.diagnose(**options)


@pytest.fixture(scope="module")
def posts(tmp_path_factory):
    path = tmp_path_factory.mktemp("posts") / "posts.parquet"
    return storyweave.simulate(path, model="ddcrp", documents=60, epochs=4, self_weight=1).documents


def test_a_dd_crp_window_passes_with_intervals_of_its_values(posts, tmp_path):
    run = storyweave.fit(posts, model="ddcrp")
    diagnosis = run.diagnose("2024-01-02", draws=150, out=tmp_path)
    (block,), days = diagnosis.blocks, pl.read_parquet(posts).with_columns(pl.col("date").str.head(10))
    assert diagnosis.passed, diagnosis.verdict
    assert block.documents == days.filter(pl.col("date").is_in(["2024-01-02", "2024-01-03"]))["id"].to_list()
    assert {"log_joint", "storylines", "self_weight", "time_scale"} < set(block.data.posterior)
    intervals = {name: ends for _, name, _, *ends, _ in diagnosis.weights.rows()}
    assert 1 < intervals["time_scale"][0] < intervals["time_scale"][1] < 4
    assert 10 < intervals["concentration_keywords"][0] < intervals["concentration_keywords"][1] < 40
    assert len(list(tmp_path.glob("2024-01-02-block-1*"))) == 6


def test_an_offline_run_is_one_window_and_fails_if_links_cannot_move(posts, monkeypatch):
    run = storyweave.fit(posts, model="ddcrp", offline=True)
    with pytest.raises(InputError, match="give no --epochs"):
        run.diagnose("2024-01-02")
    step = LinkPosterior.step

    def stuck(self, rng, draw):
        return draw if draw.evidence.words.any() else step(self, rng, draw)

    monkeypatch.setattr(LinkPosterior, "step", stuck)
    (block,) = run.diagnose(draws=10).blocks
    assert len(block.documents) == 60
    assert "FAILED" in block.verdict and "the time scale a" in block.verdict


@pytest.mark.parametrize("model", ["d2sem", "ddcrp"])
def test_a_group_is_diagnosed_alone(posts, model):
    frame = pl.read_parquet(posts).with_columns(feed=pl.Series(["small", "large", "large"] * 20))
    run, feeds = storyweave.fit(frame, model=model, group_by="feed"), dict(frame["id", "feed"].rows())
    (block,) = run.diagnose(group="small", chains=2, draws=10).blocks
    assert {feeds[id_] for id_ in block.documents} == {"small"}
    with pytest.raises(InputError, match="no group 'none'. Its largest are 'large', 'small'"):
        run.diagnose(group="none")
