"""Keeping storylines' signatures: adding documents, and forgetting."""

from dataclasses import replace

import numpy as np

from storyweave.sampler.batch import Batch
from storyweave.sampler.rows import channel_sums, keep_largest, scale_rows, summed, summing_matrix
from storyweave.sampler.settings import Settings
from storyweave.sampler.tables import Storylines, Totals

SIGNATURE_WORDS = 128
DISCOUNT = 0.97  # for each epoch in which the storyline has documents
LATEST = 100  # documents, in which a storyline's share of the stream falls to 1/e
# Forgetting only bounds the cost, so a stream with few storylines keeps them all.
_ALWAYS_REMEMBERED = 1000


def remembered(storylines: Storylines, epoch: int, totals: Totals, settings: Settings) -> Storylines:
    """Those that `epoch` still knows, as wide as the vocabulary and the embeddings of `totals`."""
    if settings.paper:
        storylines = storylines.recent(epoch - settings.history, 0)
    else:
        storylines = storylines.recent(epoch - max(settings.horizon, settings.history), _ALWAYS_REMEMBERED)
    if storylines.vectors.shape[1] != len(totals.vectors):  # the first embeddings have come
        storylines = replace(storylines, vectors=np.zeros((len(storylines), len(totals.vectors)), np.float32))
    return storylines.widened(len(totals.word_counts))


def with_documents(storylines: Storylines, owners: np.ndarray, batch: Batch) -> Storylines:
    """`owners` is the position of each document's storyline."""
    embeddings = batch.bags.embeddings
    sizes = np.bincount(owners, minlength=len(storylines))
    kept = np.where(sizes > 0, DISCOUNT, 1.0).astype(np.float32)
    added = summed(batch.salience, owners, len(storylines))
    words = scale_rows(storylines.words, kept) + added
    vectors, embedded = storylines.vectors * kept[:, None], storylines.embedded * kept
    if embeddings is not None and embeddings.any():
        vectors += summing_matrix(owners, len(storylines)) @ embeddings
        embedded += np.bincount(owners, embeddings.any(axis=1), len(storylines))
    renewed = -np.expm1(-len(owners) / LATEST)
    shares = storylines.shares + renewed * (sizes / len(owners) - storylines.shares)
    return replace(
        storylines,
        words=keep_largest(words, SIGNATURE_WORDS, batch.rarities),
        lengths=storylines.lengths * kept[:, None] + channel_sums(added, batch.totals.word_channels),
        documents=storylines.documents * kept + sizes,
        vectors=vectors,
        embedded=embedded,
        shares=shares,
        prominence=storylines.prominence * kept + sizes * shares,
        first_epochs=np.minimum(storylines.first_epochs, batch.epoch),
        last_epochs=np.where(sizes > 0, batch.epoch, storylines.last_epochs),
    )
