"""Documents and priors into a block of one of a few fixed shapes, over the documents' own vocabulary."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from storyweave.corpus.bags import KEYWORDS
from storyweave.sampler.block import Block, State
from storyweave.sampler.channels import CentroidChannel, Centroids
from storyweave.sampler.counts import LANES
from storyweave.sampler.priors import CentroidPrior, Priors
from storyweave.sampler.rows import (
    channel_sums,
    numbered_columns,
    ranges,
    row_numbers,
    take_rows,
    with_values,
)
from storyweave.sampler.shapes import Family, Shape, shape_for


@dataclass(frozen=True)
class Packed:
    """A block, and what it takes to read its states back."""

    block: Block
    shape: Shape
    repeats: bool
    counts: sparse.csr_array  # the documents' words
    last_tokens: np.ndarray  # for each stored count, the place of the word's last repeat among the tokens

    def unplaced(self) -> State:
        slots = np.full(self.shape.documents, -1, np.int32)
        return record(State, slots, np.zeros(self.block.words.shape, np.float32), np.False_)

    def topical(self, state: State) -> sparse.csr_array:
        """The counts that the documents give their storylines."""
        return with_values(self.counts, np.asarray(state.topical).ravel()[self.last_tokens])


def pack(
    counts: sparse.csr_array,
    documents: np.ndarray,
    priors: Priors,
    storylines: np.ndarray,
    family: Family,
    births: int,
) -> Packed:
    """The block of these rows of `counts` and of `priors`, with at least `births` free slots."""
    counts = take_rows(counts, documents)
    vocabulary, local = numbered_columns(counts)  # 0 is the padding word
    inherited = take_rows(priors.words, storylines)
    prior_words = local.take(inherited.indices)
    shared = np.flatnonzero(prior_words)

    width = family.full.width
    lengths = channel_sums(counts, priors.word_channels)
    tokens = lengths.sum(axis=1).astype(np.int64)
    row_counts = -(-tokens // width)
    slots = len(storylines) + max(births, 1) + 1
    rows, words = row_counts.sum() + 1, len(vocabulary) + 1
    shape = shape_for(
        family,
        Shape(width, len(documents), rows, words, slots, len(shared), words * -(-(slots - 1) // LANES)),
    )

    first_rows = np.cumsum(row_counts) - row_counts
    ends = np.cumsum(counts.data, dtype=np.int64)
    places = ranges(first_rows * width, tokens)

    def per_token(values: np.ndarray, dtype: type) -> np.ndarray:
        rows: np.ndarray = np.zeros(shape.rows * width, dtype)
        rows[places] = values
        return rows.reshape(shape.rows, width)

    def per_slot(values: np.ndarray) -> np.ndarray:
        columns = padded(values[storylines], shape.slots, np.float32, priors.newborn)
        columns[-1, KEYWORDS] = priors.background
        return np.ascontiguousarray(columns.T)

    entries = np.repeat(np.arange(counts.nnz), counts.data)
    block = record(
        Block,
        words=per_token(local.take(counts.indices)[entries], np.int32),
        occurrences=per_token(counts.data[entries], np.float32),
        repeats=per_token(np.arange(len(entries)) - (ends - counts.data)[entries], np.float32),
        row_documents=padded(np.repeat(np.arange(len(documents)), row_counts), shape.rows, np.int32),
        first_rows=padded(first_rows, shape.documents, np.int32),
        row_counts=padded(row_counts, shape.documents, np.int32),
        lengths=padded(lengths, shape.documents, np.float32),
        size=np.int32(len(documents)),
        word_channels=padded(
            np.insert(priors.word_channels[vocabulary], 0, KEYWORDS), shape.vocabulary, np.int32
        ),
        base=padded(np.append(1.0, priors.base[vocabulary]), shape.vocabulary, np.float32, 1.0),
        prior_words=padded(prior_words[shared], shape.entries, np.int32),
        prior_slots=padded(row_numbers(inherited)[shared], shape.entries, np.int32),
        prior_values=padded(inherited.data[shared], shape.entries, np.float32),
        entries=np.int32(len(shared)),
        vocabulary=np.int32(words),
        capacity=np.int32(min(shape.slots - 1, shape.lines // words * LANES)),
        table=np.zeros((shape.lines, 0), np.float32),
        base_weights=per_slot(priors.base_weights),
        concentrations=per_slot(priors.concentrations),
        popularity=padded(priors.popularity[storylines], shape.slots, np.float32),
        birth_weight=np.float32(priors.birth_weight),
        switch_prior=priors.switch.astype(np.float32),
        centroid_channels=tuple(
            _centroids(prior, documents, storylines, shape) for prior in priors.centroids
        ),
    )
    repeats = bool((counts.data > 1).any())
    return Packed(block, shape, repeats, counts, places[ends - 1])


def _centroids(
    prior: CentroidPrior, documents: np.ndarray, storylines: np.ndarray, shape: Shape
) -> CentroidChannel:
    precisions = padded(prior.precisions[storylines], shape.slots, np.float32, prior.newborn_precision)
    sums = prior.means[storylines] * prior.precisions[storylines, None]
    sums, squares = (padded(each, shape.slots, np.float32) for each in (sums, (sums * sums).sum(axis=1)))
    return record(
        CentroidChannel,
        padded(prior.vectors[documents], shape.documents, np.float32),
        padded(prior.present[documents], shape.documents, np.float32),
        record(Centroids, sums, precisions, squares),
        np.float32(prior.power),
    )


def padded(values: np.ndarray, length: int, dtype: type, fill: float | np.ndarray = 0) -> np.ndarray:
    longer: np.ndarray = np.empty((length, *values.shape[1:]), dtype)
    longer[: len(values)], longer[len(values) :] = values, fill
    return longer


def record(kind: Any, *values: Any, **named: Any) -> Any:
    """A kernel's argument from NumPy arrays, which `jit` moves to the device itself."""
    return kind(*values, **named)
