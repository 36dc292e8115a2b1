"""Embeddings from a sentence-transformers model."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from sentence_transformers import SentenceTransformer


def load(model: str) -> Callable[[list[list[str]]], list[np.ndarray]]:
    """A function from batches of texts to their vectors. Raises OSError or ValueError."""
    encode = partial(SentenceTransformer(model).encode, show_progress_bar=False)

    def encode_batches(batches: list[list[str]]) -> list[np.ndarray]:
        # One thread to a batch: shared among threads, its last bits would depend on their number.
        threads = torch.get_num_threads()
        try:
            with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
                return list(pool.map(encode, batches))
        finally:
            torch.set_num_threads(threads)

    return encode_batches
