"""Tokens to counts over a vocabulary that only grows."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy import sparse

from storyweave.corpus.bags import CHANNELS
from storyweave.corpus.salience import lead_weights


def count_words(
    tokens: Mapping[str, pl.DataFrame], words: pl.DataFrame, documents: int
) -> tuple[sparse.csr_array, sparse.csr_array, pl.DataFrame]:
    """Count each channel's rows of `document` (non-decreasing) and `label`, adding new labels to `words`.

    Returns the counts, the same with each mention weighted by its place, and the words.
    New words are numbered by their first document, then by channel, then by their place in it.
    """
    firsts = pl.concat(
        tokens[channel][tokens[channel]["label"].arg_unique()].with_columns(channel=pl.lit(channel))
        for channel in CHANNELS
    )
    # A join would hash the whole vocabulary, which dwarfs one day's words.
    met = words.with_row_index("id").filter(pl.col("label").is_in(firsts["label"].implode()))
    new = firsts.join(met, on=["channel", "label"], how="anti", maintain_order="left")
    new = new.sort("document", maintain_order=True).select(words.columns)
    used = pl.concat([met, new.with_row_index("id", offset=len(words))])
    words = pl.concat([words, new], rechunk=True)

    # The weights travel as imaginary parts, so that one sort serves both.
    counts = sparse.csr_array((documents, len(words)), dtype=np.complex64)
    for channel in CHANNELS:
        known = used.filter(channel=channel)
        codes = tokens[channel]["label"].cast(pl.Enum(known["label"])).to_physical().to_numpy()
        ids = known["id"].to_numpy().astype(np.int32)[codes]
        row_starts = tokens[channel]["document"].search_sorted(pl.int_range(documents + 1, eager=True))
        values = (1 + 1j * lead_weights(tokens[channel]["document"].to_numpy(), channel)).astype(np.complex64)
        part = sparse.csr_array((values, ids, row_starts.to_numpy().astype(np.int32)), shape=counts.shape)
        part.sum_duplicates()
        counts += part
    return counts.real.astype(np.int32), counts.imag.copy(), words
