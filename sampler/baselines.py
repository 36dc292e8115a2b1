"""The paper's baselines as restrictions of D²SEM, written from its summaries of them.

`rcrp` seats documents by decayed counts, and passes on only a storyline's latest content.
`fixed-decay`, as DSEM, gives the lags the shares exp(-m / 2).
`fixed-number`, as SDM, has room for so many storylines and no more.
"""

from dataclasses import replace

import numpy as np

from storyweave.sampler.batch import Batch
from storyweave.sampler.history import LAGS
from storyweave.sampler.merges import merge_scores
from storyweave.sampler.popularity import fixed_decay
from storyweave.sampler.result import Placement
from storyweave.sampler.rows import summing_matrix
from storyweave.sampler.settings import FIXED_DECAY, RCRP
from storyweave.sampler.signatures import with_documents
from storyweave.sampler.tables import Storylines

_PAIRS_AT_ONCE = 50_000


def restricted(weights: np.ndarray, baseline: str | None) -> np.ndarray:
    """Content weights with the lag shares that the baseline fixes. The lags' sum and their masks stay."""
    if baseline not in (RCRP, FIXED_DECAY):
        return weights
    weights, present = weights.copy(), weights[..., LAGS] > 0
    shares = present * (present.cumsum(axis=-1) == 1 if baseline == RCRP else fixed_decay(present.shape[-1]))
    sums = weights[..., LAGS].sum(axis=-1, keepdims=True)
    weights[..., LAGS] = sums * shares / np.maximum(shares.sum(axis=-1, keepdims=True), 1e-300)
    return weights


def within_room(
    batch: Batch, earlier: Storylines, inherited: np.ndarray, placement: Placement, room: int
) -> tuple[np.ndarray, Placement]:
    """`inherited` and `placement` again, with at most `room` storylines in all.

    The largest births take the free places. Each other one joins the storyline of the best merge score.
    """
    old, born = len(earlier), np.arange(placement.probabilities.shape[1] - len(inherited))
    if old + len(born) <= room:
        return inherited, placement
    shape = batch.settings.history, batch.counts.shape[1], len(batch.totals.vectors)
    positions = np.append(inherited, old + born)
    grown = with_documents(earlier + Storylines.born(born, *shape), positions[placement.storylines], batch)
    by_size = old + np.argsort(-grown.documents[old:], kind="stable")
    kept, surplus = np.append(np.arange(old), np.sort(by_size[: room - old])), by_size[room - old :]

    targets = np.zeros(len(grown), np.int64)
    targets[kept] = np.arange(room)
    for part in np.array_split(surplus, min(len(surplus), 1 + len(surplus) * room // _PAIRS_AT_ONCE)):
        scores = merge_scores(grown, part.repeat(room), np.tile(kept, len(part)), batch)
        targets[part] = scores.reshape(-1, room).argmax(axis=1)
    columns = targets[positions]
    probabilities = (placement.probabilities @ summing_matrix(columns, room).T).tocsr()
    return np.arange(old), replace(
        placement, storylines=columns[placement.storylines], probabilities=probabilities
    )
