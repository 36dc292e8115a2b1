"""What either model finds in one epoch."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Placement:
    """Storylines are rows of the priors, then the new ones in the order of their first documents."""

    storylines: np.ndarray  # [documents]
    topical: sparse.csr_array  # [documents, words] the counts that each document gives its storyline
    probabilities: sparse.csr_array  # [documents, storylines] given the other documents
    blocks: np.ndarray  # [documents]


@dataclass(frozen=True)
class EpochResult:
    """Storylines go by their numbers, which follow the order of birth and are never reused."""

    storylines: np.ndarray  # [documents]
    probabilities: np.ndarray  # [documents] of that storyline, given the other documents
    merges: np.ndarray  # [merges, 2] absorbed and kept, both from earlier epochs
    active: np.ndarray  # [events] the storylines with documents, ascending
    # D²SEM's μ, 0 where masked. The dd-CRP has no lags, and no base or signature among its sources.
    content_weights: np.ndarray  # [events, channels, sources] of the base, the lags and the signature
    popularity_weights: np.ndarray  # [events, lags]
    # The dd-CRP's: the post that each one follows, counted from the first that the model was ever given.
    links: np.ndarray | None = None
