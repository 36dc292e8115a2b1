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
from storyweave.diagnostics.post_recovery import VALUES, PostComparison, compare_posts
from storyweave.diagnostics.recovery import Comparison, compare
from storyweave.diagnostics.scores import Scores
from storyweave.report.terminal import progress_bar
from storyweave.sampler.settings import Settings
from storyweave.simulating import check_free
from storyweave.spec.profiles import PLANTED_CHANNELS
from storyweave.spec.scenario import PostScenario, Scenario, Stream, scenario_class
from storyweave.spec.synthetic import Truth, stream

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_KEYWORD_ERROR, MIN_F1 = 0.12, 0.98
MAX_VALUE_ERROR, MIN_POST_F1 = 0.2, 0.95
KEYWORD_TOKENS = 5000  # per storyline and epoch, unless the number of documents is given
_SCRIPTED = {"storylines": 8, "epochs": 30, "tokens": 250, "kinds": ("long",), "size_tail": 0.0}
_MODEL = {"epochs": 200, "tokens": 100, "profiles": ("weekly",)}
_MODEL_DOCUMENTS = 100  # per epoch
_POOLED = "pooled popularity"
_FILES = (
    "errors.csv",
    "shares.csv",
    "weights.png",
    "errors.png",
    "popularity.png",
    "values.csv",
    "values.png",
)


@dataclass(frozen=True, repr=False)
class _Judged:
    scenario: Stream
    comparison: Comparison | PostComparison
    failures: tuple[str, ...]  # the targets that were missed, in words

    def __repr__(self) -> str:
        return f"<Recovery: {' '.join(self.failures) or 'passed'}>"

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def bcubed_f1(self) -> float:
        return self.comparison.scores.bcubed_f1


@dataclass(frozen=True, repr=False)
class PostRecovery(_Judged):
    """Of the dd-CRP's α, a and η."""

    scenario: PostScenario
    comparison: PostComparison

    @property
    def errors(self) -> pl.DataFrame:
        """One row per value, with its error relative to the planted."""
        found = self.comparison
        return pl.DataFrame(
            {
                "value": list(VALUES),
                "planted": found.planted,
                "learned": found.learned[-1],
                "error": found.errors,
            }
        )

    @property
    def values(self) -> pl.DataFrame:
        """What had been learned when each epoch closed."""
        found = self.comparison
        return pl.DataFrame({"epoch": found.epochs} | dict(zip(VALUES, found.learned.T, strict=True)))

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"errors": self.errors, "values": self.values}

    def figures(self) -> dict[str, "Figure"]:
        from storyweave.report.recovery_plots import plot_values

        return {"values": plot_values(self.comparison)}


@dataclass(frozen=True, repr=False)
class Recovery(_Judged):
    """Of D²SEM's weights."""

    scenario: Scenario
    comparison: Comparison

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

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"errors": self.errors, "shares": self.shares}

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
    model: str = Settings.model,
    max_error: float | None = None,
    min_f1: float | None = None,
    overwrite: bool = False,
    device: str = Settings.device,
    progress: bool = False,
    **choices: Any,
) -> Recovery | PostRecovery:
    """Fit a synthetic stream with the default settings, and put tables and plots in the folder `out`.

    `choices` are the fields of Scenario. By default a scripted stream needs a keyword error of at most 0.12
    and an F1 of 0.98, and one from the model a pooled popularity error of at most half the fixed decay's.
    For the dd-CRP they are those of PostScenario, and it needs α, a and η within 20% and an F1 of 0.95.
    """
    of_posts = scenario_class(model) is PostScenario
    scenario = PostScenario.chosen(choices) if of_posts else _scenario(choices)
    for option, value in ("max-error", max_error), ("min-f1", min_f1):
        if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= 1):
            raise InputError(f"--{option} must be a number from 0 to 1, not {value!r}.")
    folder = None if out is None else Path(out).expanduser()
    if folder:
        check_free([folder / name for name in _FILES], overwrite)
        folder.mkdir(parents=True, exist_ok=True)
    start_jax(device)
    with progress_bar(scenario.documents, progress) as advance:
        settings = Settings(model, seed=scenario.seed, device=device)
        recovery: Recovery | PostRecovery
        if isinstance(scenario, PostScenario):
            found = compare_posts(scenario, settings, advance)
            recovery = PostRecovery(scenario, found, tuple(_post_failures(found, max_error, min_f1)))
        else:
            comparison = compare(_counted(scenario, advance), replace(settings, history=scenario.history))
            recovery = Recovery(
                scenario, comparison, tuple(_failures(scenario, comparison, max_error, min_f1))
            )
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


def _failures(
    scenario: Scenario, found: Comparison, max_error: float | None, min_f1: float | None
) -> Iterator[str]:
    drawn = scenario.mode == "model"
    name, errors = (_POOLED, found.pooled_errors()) if drawn else ("keyword", found.errors(KEYWORDS))
    if errors is None:
        yield f"No storyline lasts long enough to show its {name} weights. Give more documents or epochs."
    else:
        limit = errors.fixed_decay / 2 if drawn else MAX_KEYWORD_ERROR
        limit = limit if max_error is None else max_error
        if not errors.learned <= limit:
            yield f"The {name} error, {errors.learned:.3f}, is above {limit:.3f}."
    yield from _f1_failures(found.scores, min_f1, 0.0 if drawn else MIN_F1)


def _post_failures(found: PostComparison, max_error: float | None, min_f1: float | None) -> Iterator[str]:
    limit = MAX_VALUE_ERROR if max_error is None else max_error
    for name, error in zip(VALUES.values(), found.errors, strict=True):
        if error > limit:
            yield f"The error of {name}, {error:.1%}, is above {limit:.1%}."
    yield from _f1_failures(found.scores, min_f1, MIN_POST_F1)


def _f1_failures(scores: Scores, min_f1: float | None, default: float) -> Iterator[str]:
    if scores.bcubed_f1 < (limit := default if min_f1 is None else min_f1):
        yield f"B-cubed F1, {scores.bcubed_f1:.3f}, is below {limit:.3f}."


def _save(recovery: Recovery | PostRecovery, folder: Path) -> None:
    for name in _FILES:  # so that no plot of an earlier stream is left among these
        (folder / name).unlink(missing_ok=True)
    for name, table in recovery.tables().items():
        table.write_csv(folder / f"{name}.csv")
    for name, figure in recovery.figures().items():
        figure.savefig(folder / f"{name}.png")
