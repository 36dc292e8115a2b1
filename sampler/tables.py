"""The tables that one epoch hands to the next. They hold plain arrays, and are never changed in place."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from storyweave.corpus.bags import CHANNELS, Bags
from storyweave.sampler.rows import from_rows, stacked, summing_matrix, take_rows, with_width

NEVER = -(2**60)  # the last epoch of a storyline that has had no documents
# Word statistics count imagined documents, which share no word with any other.
# Without them a young stream would take its first story for the language, and see nothing in common in it.
STRANGERS = 500  # over the root of the mean length, as chance overlaps add up in long documents


@dataclass(frozen=True)
class Table:
    """Columns of equal length, one of them a sparse matrix of words."""

    words: sparse.csr_array

    def __len__(self) -> int:
        return int(self.words.shape[0])

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(
            take_rows(self.words, rows), *(getattr(self, c.name)[rows] for c in fields(self)[1:])
        )

    def __add__(self, more: Self) -> Self:
        columns = [np.concatenate([getattr(self, c.name), getattr(more, c.name)]) for c in fields(self)[1:]]
        return type(self)(stacked(self.words, more.words), *columns)

    def widened(self, words: int) -> Self:
        return replace(self, words=with_width(self.words, words))


@dataclass(frozen=True)
class Clusters(Table):
    """Sets of documents, oldest first."""

    SUMS: ClassVar[tuple[str, ...]]  # the columns that add up when rows are joined

    documents: np.ndarray
    numbers: np.ndarray  # ascending, and never reused
    first_epochs: np.ndarray
    last_epochs: np.ndarray

    def recent(self, since: int, at_least: int) -> Self:
        """The rows with documents in epoch `since` or later, and in any case the latest `at_least`."""
        kept = self.last_epochs >= since
        if kept.all() or len(self) <= at_least:
            return self
        kept[np.argsort(-self.last_epochs, kind="stable")[:at_least]] = True
        return self[np.flatnonzero(kept)]

    def joined(self, groups: np.ndarray) -> Self:
        """One row for each group (0, 1, ...), with the other columns of its oldest member."""
        oldest = np.unique(groups, return_index=True)[1]
        if len(oldest) == len(self):
            return self
        summing = summing_matrix(groups, len(oldest))

        def added_up(column: Any) -> Any:
            return np.bincount(groups, column) if column.ndim == 1 else summing @ column

        columns = {
            name: added_up(column) if name in self.SUMS else column[oldest]
            for name, column in vars(self).items()
        }
        columns["words"].sort_indices()  # which SciPy needs to add and multiply rows quickly
        np.minimum.at(columns["first_epochs"], groups, self.first_epochs)
        np.maximum.at(columns["last_epochs"], groups, self.last_epochs)
        return type(self)(**columns)


@dataclass(frozen=True)
class Events(Table):
    """Posterior means of storylines in the recent epochs in which they had documents.

    A content mean φ is the row of `words` plus `base_shares` times the base distribution.
    """

    storylines: np.ndarray  # [events] storyline numbers; after a merge, one can have two events in an epoch
    epochs: np.ndarray
    base_shares: np.ndarray  # [events, channels]
    evidence: np.ndarray  # [events, channels] the posterior's concentration
    popularity: np.ndarray  # [events] π

    @classmethod
    def empty(cls) -> "Events":
        numbers, channels = np.zeros(0, np.int64), np.zeros((0, len(CHANNELS)))
        return cls(
            sparse.csr_array((0, 0), dtype=np.float32), numbers, numbers, channels, channels, np.zeros(0)
        )


@dataclass(frozen=True)
class Storylines(Clusters):
    """Every storyline that can still get documents, oldest first, each with a signature of fixed size.

    The signature (the columns in `SUMS`) sums the storyline's documents, the older ones discounted. It is
    what finds a storyline, what merges compare, and the prior of one that wakes.
    """

    SUMS: ClassVar = ("words", "documents", "lengths", "vectors", "embedded", "shares", "prominence")

    lengths: np.ndarray  # [storylines, channels] tokens, those pruned from `words` included
    vectors: np.ndarray  # [storylines, dimensions] the sum of embeddings, not centred
    embedded: np.ndarray  # how many embeddings that sum holds
    shares: np.ndarray  # of the stream's latest documents
    prominence: np.ndarray  # that share, summed over its documents as they came
    content_multipliers: np.ndarray  # [storylines, channels, sources] own μ over the corpus-wide μ
    popularity_tables: np.ndarray  # [storylines, 2, lags] discounted tables, observed and expected

    @classmethod
    def born(cls, numbers: np.ndarray, history: int, words: int, dimensions: int) -> "Storylines":
        """Storylines that have no documents yet."""
        count = len(numbers)
        return cls(
            words=from_rows(np.zeros(0, np.float32), np.zeros(0), np.zeros(count + 1), words),
            lengths=np.zeros((count, len(CHANNELS))),
            documents=np.zeros(count),
            vectors=np.zeros((count, dimensions), np.float32),
            embedded=np.zeros(count),
            shares=np.zeros(count),
            prominence=np.zeros(count),
            numbers=numbers,
            first_epochs=np.full(count, -NEVER),
            last_epochs=np.full(count, NEVER),
            content_multipliers=np.ones((count, len(CHANNELS), history + 2), np.float32),
            popularity_tables=np.zeros((count, 2, history), np.float32),
        )


@dataclass(frozen=True)
class Totals:
    """Sums over all documents so far, the current epoch's included."""

    word_counts: np.ndarray
    word_channels: np.ndarray
    tokens: np.ndarray  # [channels]
    documents: int
    vectors: np.ndarray  # the sum of embeddings; of length 0 until a document has one
    squares: float  # the sum of their squared lengths
    embedded: int

    @classmethod
    def empty(cls) -> "Totals":
        return cls(np.zeros(0), np.zeros(0, np.int8), np.zeros(len(CHANNELS)), 0, np.zeros(0), 0.0, 0)

    def widened(self, bags: Bags) -> "Totals":
        """With room for the words of `bags`, but none for later words that their vocabulary may hold."""
        words = max(len(self.word_counts), int(bags.counts.indices.max(initial=0)) + 1)
        channels = np.zeros(words, np.int8)
        channels[: len(bags.word_channels)] = bags.word_channels[:words]
        counts = np.append(self.word_counts, np.zeros(words - len(self.word_counts)))
        return replace(self, word_counts=counts, word_channels=channels)

    def plus(self, bags: Bags) -> "Totals":
        totals = self.widened(bags)
        words, counts = bags.counts.indices, bags.counts.data.astype(float)
        np.add.at(totals.word_counts, words, counts)  # a copy already
        tokens = self.tokens + np.bincount(totals.word_channels[words], counts, len(CHANNELS))
        totals = replace(totals, tokens=tokens, documents=self.documents + len(bags))
        if bags.embeddings is None or not bags.embeddings.any():
            return totals
        return replace(
            totals,
            vectors=bags.embeddings.sum(axis=0, dtype=float) + (self.vectors if self.embedded else 0.0),
            squares=self.squares + float(np.square(bags.embeddings).sum(dtype=float)),
            embedded=self.embedded + int(bags.embeddings.any(axis=1).sum()),
        )

    def mean_lengths(self) -> np.ndarray:
        """[channels] tokens in a document."""
        return self.tokens / max(self.documents, 1)

    def strangers(self) -> float:
        """How many imagined documents are counted."""
        return float(STRANGERS / np.sqrt(max(self.tokens.sum() / max(self.documents, 1), 1.0)))

    def base(self, uniform: bool) -> np.ndarray:
        """Each channel's word probabilities. Unless `uniform`, unseen words keep the strangers' share."""
        if uniform:
            return (
                1 / np.maximum(np.bincount(self.word_channels, self.word_counts > 0), 1.0)[self.word_channels]
            )
        shares = self.documents / (self.documents + self.strangers()) / np.maximum(self.tokens, 1.0)
        return np.maximum(self.word_counts, 1.0) * shares.take(self.word_channels)

    @cached_property
    def rarities(self) -> np.ndarray:
        """[words] inverse document frequency, were each word to count once in a document."""
        counts = np.maximum(self.word_counts, 1.0, dtype=np.float32)
        return np.log(1 + np.float32(self.documents + self.strangers()) / counts)

    def mean_vector(self) -> np.ndarray:
        """No strangers here: what they left of the mean would be the language, which all documents share."""
        return self.vectors / max(self.embedded, 1)

    def vector_variance(self) -> float:
        """Of one dimension, and above 0 even if all documents are equal."""
        mean_square = self.squares / self.embedded
        return float(
            max(mean_square - np.square(self.mean_vector()).sum(), mean_square / 1000) / len(self.vectors)
        )

    def vector_trust(self) -> float:
        """How far to rely on embeddings. While there are few, centring may remove the story itself."""
        return self.embedded / (self.embedded + self.strangers())
