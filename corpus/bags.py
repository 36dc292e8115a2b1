"""Documents as the models see them: plain arrays, with no text, ids or labels."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

CHANNELS = ("locations", "persons", "organizations", "keywords")
LOCATIONS, KEYWORDS = CHANNELS.index("locations"), CHANNELS.index("keywords")


@dataclass(frozen=True)
class Bags:
    """Documents as word counts over one vocabulary, which all channels share and which only grows.

    Words are numbered in order of first appearance, so later documents never renumber them.
    """

    counts: sparse.csr_array  # [documents, words] int32, indices sorted
    word_channels: np.ndarray  # [words] int8, an index into CHANNELS
    embeddings: np.ndarray | None = None  # [documents, dimensions] float32; a row of zeros has none
    salience: sparse.csr_array | None = None  # the words' weights in look-ups and merges, if not `counts`
    times: np.ndarray | None = None  # [documents] float64 seconds, ascending, from any fixed origin

    def __len__(self) -> int:
        return int(self.counts.shape[0])

    def __getitem__(self, documents: slice | np.ndarray) -> "Bags":
        embeddings = None if self.embeddings is None else self.embeddings[documents]
        salience = None if self.salience is None else self.salience[documents]
        times = None if self.times is None else self.times[documents]
        return Bags(self.counts[documents], self.word_channels, embeddings, salience, times)
