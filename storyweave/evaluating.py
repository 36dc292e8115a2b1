"""A run against gold labels."""

import numpy as np
import polars as pl

from storyweave.corpus.errors import InputError
from storyweave.diagnostics.scores import score, score_storylines, score_timeline
from storyweave.sampler.levels import LEVELS
from storyweave.tables import Tables


def evaluate(tables: Tables, labels: pl.DataFrame, level: str) -> dict[str, float]:
    """Each score's mean over the groups in which it is defined, and the counts."""
    placed = tables.placed
    both = placed.join(labels, on="id", maintain_order="left")
    if "timeline" in tables.exported:
        both = both.with_columns(shown=pl.col("id").is_in(tables.representatives(level)["id"].implode()))
    if both.is_empty():
        raise InputError(f"None of the {len(labels):,} labelled ids is in the run.")
    if any(both["label"].equals(both[own]) for own in LEVELS):
        raise InputError(
            "These labels are the run's own ids, as in its table of assignments. Give the input as --gold."
        )
    groups = [both] if tables.config.group_by is None else both.sort("group").partition_by("group")
    scores = pl.DataFrame([_scores(group, level) for group in groups])
    means = scores.fill_nan(None).mean().fill_null(np.nan).row(0, named=True)
    counts = {"scored": len(both), "unlabelled": len(placed) - len(both), "absent": len(labels) - len(both)}
    return means | counts | ({} if tables.config.group_by is None else {"groups": len(groups)})


def _scores(rows: pl.DataFrame, level: str) -> dict[str, float]:
    gold, predicted = (rows[column].rank("dense").to_numpy() for column in ("label", level))
    return (
        score(gold, predicted)._asdict()
        | score_storylines(gold, predicted, rows["epoch_number"].to_numpy())._asdict()
        | (score_timeline(gold, rows["shown"].to_numpy())._asdict() if "shown" in rows.columns else {})
    )
