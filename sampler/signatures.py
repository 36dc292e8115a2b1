"""Keeping storylines' signatures: adding an epoch's documents, and joining storylines that merge."""

from dataclasses import replace

import numpy as np

from storyweave.sampler.opening import Opening
from storyweave.sampler.rows import channel_sums, keep_largest, summing_matrix, with_values
from storyweave.sampler.tables import NEVER, Storylines

SIGNATURE_WORDS = 128
DISCOUNT = 0.97  # for each epoch in which the storyline has documents


def with_documents(storylines: Storylines, owners: np.ndarray, opening: Opening) -> Storylines:
    """`owners` is the position of each document's storyline."""
    summing, embeddings = summing_matrix(owners, len(storylines)), opening.bags.embeddings
    sizes = np.bincount(owners, minlength=len(storylines))
    kept = np.where(sizes > 0, DISCOUNT, 1.0).astype(np.float32)
    added = summing @ opening.salience
    words = with_values(
        storylines.words, storylines.words.data * np.repeat(kept, np.diff(storylines.words.indptr))
    )
    words = words + added
    vectors, embedded = storylines.vectors * kept[:, None], storylines.embedded * kept
    if embeddings is not None and embeddings.any():
        vectors += summing @ embeddings
        embedded += summing @ embeddings.any(axis=1)
    return replace(
        storylines,
        words=keep_largest(words, SIGNATURE_WORDS, words.data * opening.rarities[words.indices]),
        lengths=storylines.lengths * kept[:, None] + channel_sums(added, opening.memory.totals.word_channels),
        documents=storylines.documents * kept + sizes,
        vectors=vectors,
        embedded=embedded,
        last_epochs=np.where(sizes > 0, opening.epoch, storylines.last_epochs),
    )


def joined(storylines: Storylines, groups: np.ndarray) -> Storylines:
    """One storyline for each group (0, 1, ...), with the number and the weights of its oldest member."""
    oldest = np.unique(groups, return_index=True)[1]
    summing = summing_matrix(groups, len(oldest))
    last_epochs = np.full(len(oldest), NEVER)
    np.maximum.at(last_epochs, groups, storylines.last_epochs)
    summed = {
        name: summing @ getattr(storylines, name)
        for name in ("words", "lengths", "documents", "vectors", "embedded")
    }
    return replace(storylines[oldest], last_epochs=last_epochs, **summed)
