"""One epoch's prior, with the weights μ already mixed in: all that the kernels need beside the documents."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class CentroidPrior:
    """In units where a storyline's documents scatter around its centre with variance 1."""

    vectors: np.ndarray  # [documents, dimensions]
    present: np.ndarray  # [documents]
    means: np.ndarray  # [storylines, dimensions]
    precisions: np.ndarray  # [storylines]
    newborn_precision: float  # around a mean of 0
    power: float


@dataclass(frozen=True)
class Priors:
    """Rows are the inherited storylines that some document may join."""

    words: sparse.csr_array  # [storylines, words] the sparse part of each content prior
    base_weights: np.ndarray  # [storylines, channels] the multiple of the base that completes it
    concentrations: np.ndarray  # [storylines, channels] its sum
    popularity: np.ndarray  # [storylines] α
    birth_weight: float  # β
    newborn: np.ndarray  # [channels] a new storyline's multiple of the base
    background: float  # γ, the background's multiple of the base
    switch: np.ndarray  # [2] ζ
    base: np.ndarray  # [words]
    word_channels: np.ndarray  # [words]
    centroids: tuple[CentroidPrior, ...] = ()
