"""Arrays that are slow to make, kept on disk under the digest of the corpus that they come from."""

from collections.abc import Callable
from hashlib import blake2b
from pathlib import Path

import numpy as np


class Cache:
    def __init__(self, root: Path, corpus: Path) -> None:
        self.folder = root / f"{corpus.name}-{blake2b(corpus.read_bytes(), digest_size=8).hexdigest()}"
        self.folder.mkdir(parents=True, exist_ok=True)

    def get(self, name: str, make: Callable[..., np.ndarray], *arguments: object) -> np.ndarray:
        """`make(*arguments)`, which the name and the arguments must identify."""
        path = self.folder / ("-".join(map(str, (name, *arguments))) + ".npy")
        if not path.exists():
            unfinished = path.with_suffix(".unfinished.npy")
            np.save(unfinished, make(*arguments))
            unfinished.replace(path)
        return np.load(path)
