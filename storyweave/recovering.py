"""Plant weights, fit with the truth hidden, and judge what was learned."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from storyweave.corpus.bags import KEYWORDS, Bags
from storyweave.corpus.errors import InputError
from storyweave.devices import start_jax
from storyweave.diagnostics.recovery import Comparison, compare
from storyweave.report.terminal import progress_bar
from storyweave.sampler.settings import Settings
from storyweave.simulating import check_free
from storyweave.spec.profiles import PLANTED_CHANNELS
from storyweave.spec.scenario import Scenario
from storyweave.spec.synthetic import Truth, stream

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_KEYWORD_ERROR, MIN_F1 = 0.12, 0.98
KEYWORD_TOKENS = 5000  # per storyline and epoch, unless the number of documents is given
_SCRIPTED = {"storylines": 8, "epochs": 30, "tokens": 250, "kinds": ("long",), "size_tail": 0.0}
_MODEL = {"epochs": 200, "tokens": 100, "profiles": ("weekly",)}
_MODEL_DOCUMENTS = 100  # per epoch
_POOLED = "pooled popularity"
_FILES = ("errors.csv", "shares.csv", "weights.png", "errors.png", "popularity.png")


@dataclass(frozen=True, repr=False)
class Recovery:
    scenario: Scenario
    comparison: Comparison
    failures: tuple[str, ...]  # the targets that were missed, in words

    def __repr__(self) -> str:
        return f"<Recovery: {' '.join(self.failures) or 'passed'}>"

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def bcubed_f1(self) -> float:
        return self.comparison.scores.bcubed_f1

    @property
    def errors(self) -> pl.DataFrame:
        """Each channel's mean total-variation error, of the learned lag shares and of the fixed decay."""
        errors = {name: self.comparison.errors(channel) for channel, name in enumerate(PLANTED_CHANNELS)}
        errors[_POOLED] = self.comparison.pooled_errors()
        schema = {"channel": pl.String, "events": pl.Int64, "learned": pl.Float64, "fixed_decay": pl.Float64}
        return pl.DataFrame([(name, *row) for name, row in errors.items() if row], schema, orient="row")

    @property
    def shares(self) -> pl.DataFrame:
        """One row per scored event, channel and lag."""
        found = self.comparison
        events, channels, lags = cells = np.nonzero(
            np.broadcast_to(found.scored[..., None], found.planted.shape)
        )
        return pl.DataFrame(
            {
                "storyline": found.storylines[events],
                "epoch": found.epochs[events],
                "channel": np.array(PLANTED_CHANNELS)[channels],
                "lag": lags + 1,
                "planted": found.planted[cells],
                "learned": found.learned[cells],
                "fixed_decay": found.fixed[events, 0, lags],
            }
        )

    def figures(self) -> dict[str, "Figure"]:
        """`weights` and `errors` if any event was scored, and `popularity` if it was planted."""
        from storyweave.report import recovery_plots

        plots = {}
        if self.comparison.scored.any():
            plots = {"weights": recovery_plots.plot_weights, "errors": recovery_plots.plot_errors}
        if self.comparison.pooled_errors():
            plots["popularity"] = recovery_plots.plot_pooled_popularity
        return {name: plot(self.comparison) for name, plot in plots.items()}


def recover(
    out: str | os.PathLike[str] | None = None,
    *,
    max_error: float | None = None,
    min_f1: float | None = None,
    overwrite: bool = False,
    device: str = Settings.device,
    progress: bool = False,
    **choices: Any,
) -> Recovery:
    """Fit a synthetic stream with the default settings, and put tables and plots in the folder `out`.

    `choices` are the fields of Scenario. By default a scripted stream needs a keyword error of at most 0.12
    and an F1 of 0.98, and one from the model a pooled popularity error of at most half the fixed decay's.
    """
    scenario = _scenario(choices)
    if min_f1 is None:
        min_f1 = MIN_F1 if scenario.mode == "scripted" else 0.0
    for option, value in ("max-error", max_error), ("min-f1", min_f1):
        if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= 1):
            raise InputError(f"--{option} must be a number from 0 to 1, not {value!r}.")
    folder = None if out is None else Path(out).expanduser()
    if folder:
        check_free([folder / name for name in _FILES], overwrite)
        folder.mkdir(parents=True, exist_ok=True)
    start_jax(device)
    with progress_bar(scenario.documents, progress) as advance:
        settings = Settings(history=scenario.history, seed=scenario.seed, device=device)
        comparison = compare(_counted(scenario, advance), settings)
    recovery = Recovery(scenario, comparison, tuple(_failures(scenario, comparison, max_error, min_f1)))
    if folder:
        _save(recovery, folder)
    return recovery


def _scenario(choices: dict[str, Any]) -> Scenario:
    drawn = choices.get("mode") == "model"
    scenario = Scenario.chosen(choices, documents=10**9, **(_MODEL if drawn else _SCRIPTED))
    if not 1 < scenario.history < scenario.epochs:
        raise InputError("There are lag shares to recover only if --history is over 1 and under --epochs.")
    per_epoch = KEYWORD_TOKENS * scenario.storylines / scenario.mean_lengths[KEYWORDS]
    documents = round(scenario.epochs * (_MODEL_DOCUMENTS if drawn else max(per_epoch, scenario.storylines)))
    return replace(scenario, documents=choices.get("documents", documents))


def _counted(scenario: Scenario, advance: Callable[[int], None]) -> Iterator[tuple[int, Bags, Truth]]:
    for epoch, bags, truth in stream(scenario):
        yield epoch, bags, truth
        advance(len(bags))


def _failures(scenario: Scenario, found: Comparison, max_error: float | None, min_f1: float) -> Iterator[str]:
    drawn = scenario.mode == "model"
    name, errors = (_POOLED, found.pooled_errors()) if drawn else ("keyword", found.errors(KEYWORDS))
    if errors is None:
        yield f"No storyline lasts long enough to show its {name} weights. Give more documents or epochs."
    else:
        limit = errors.fixed_decay / 2 if drawn else MAX_KEYWORD_ERROR
        limit = limit if max_error is None else max_error
        if not errors.learned <= limit:
            yield f"The {name} error, {errors.learned:.3f}, is above {limit:.3f}."
    if found.scores.bcubed_f1 < min_f1:
        yield f"B-cubed F1, {found.scores.bcubed_f1:.3f}, is below {min_f1:.3f}."


def _save(recovery: Recovery, folder: Path) -> None:
    for name in _FILES:  # so that no plot of an earlier stream is left among these
        (folder / name).unlink(missing_ok=True)
    recovery.errors.write_csv(folder / "errors.csv")
    recovery.shares.write_csv(folder / "shares.csv")
    for name, figure in recovery.figures().items():
        figure.savefig(folder / f"{name}.png")
