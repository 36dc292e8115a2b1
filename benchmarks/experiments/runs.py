"""The sampler under many settings on one corpus, whose text is prepared once. It reads no gold label."""

import tempfile
from dataclasses import astuple
from functools import cache
from hashlib import blake2b
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

import storyweave
from benchmarks.experiments.prediction import FIELDS, predict
from benchmarks.peers.cache import Cache
from storyweave.config import Config
from storyweave.copying import mark_copies
from storyweave.corpus.epochs import Epochs
from storyweave.database import connect
from storyweave.devices import start_jax
from storyweave.diagnostics.recovery import final_numbers
from storyweave.documents import BEGINNING
from storyweave.fitting import store_documents
from storyweave.fold import Prepared, prepared_epochs
from storyweave.sampler import d2sem
from storyweave.sampler.opening import Opening
from storyweave.sampler.settings import Settings
from storyweave.state import State

CACHE = user_cache_path("storyweave") / "experiments"
_ROW = [("epoch", int), ("first_story", int), ("story", int), ("probability", np.float32), *FIELDS]


class Runs:
    def __init__(self, path: Path, folder: Path = CACHE, batch_size: int | None = None) -> None:
        self.path, self.batch_size = path, batch_size
        self._cache = Cache(folder / _source_digest(), path)
        self._folder = tempfile.TemporaryDirectory()
        self._epochs: dict[tuple[bool, bytes], list[Prepared]] = {}
        self._inputs = cache(self._prepare)

    def get(self, settings: Settings, predicting: bool = False) -> np.ndarray:
        """A record for each row of the corpus. The `FIELDS` of prediction are 0 unless it is asked for."""
        key = (*astuple(settings), self.batch_size, predicting)
        return self._cache.get("run", lambda *_: self.infer(settings, predicting), *key)

    def infer(self, settings: Settings, predicting: bool) -> np.ndarray:
        start_jax(settings.device)
        epochs, originals, prepared = self._inputs(settings.paper, settings.history)
        rows, memory, merges = np.zeros(len(epochs), _ROW), d2sem.Memory.empty(settings), []
        for own in prepared:
            positions = own.documents["position"].to_numpy()
            if predicting and memory.births:
                for name, values in predict(Opening.of(memory, own.epoch, own.bags, settings)).items():
                    rows[name][positions] = values
            memory, result = d2sem.step(memory, own.epoch, own.bags, settings)
            rows["first_story"][positions] = result.storylines
            rows["probability"][positions] = result.probabilities
            merges.append(result.merges)
        for name in "first_story", "probability":
            rows[name] = rows[name][originals]
        rows["epoch"] = epochs
        rows["story"] = final_numbers(memory.births, np.concatenate(merges))[rows["first_story"]]
        return rows

    def _prepare(self, paper: bool, history: int) -> tuple[np.ndarray, np.ndarray, list[Prepared]]:
        """Each row's epoch, its original or itself, and what the model is given."""
        config = Config(
            Settings(paper=paper, history=history), Epochs("1d", "UTC", self.batch_size), None, {}
        )
        if not (path := Path(self._folder.name, f"{paper}.sqlite")).exists():
            store_documents(self.path, path, config)
        with connect(path) as db:
            mark_copies(db, config, BEGINNING)
            query = "SELECT epoch, coalesce(copy_of, position) FROM documents ORDER BY position"
            epochs, originals = np.transpose(db.execute(query).fetchall())
            # M decides which documents are copies, and so can change the bags.
            if (key := (paper, originals.tobytes())) not in self._epochs:
                self._epochs[key] = list(prepared_epochs(db, config, State.empty(config)))
        return epochs, originals, self._epochs[key]


def same_as_fit(runs: Runs, rows: np.ndarray, **options: object) -> bool:
    """Whether `storyweave.fit` with these options gives the stories and probabilities of `rows`."""
    table = storyweave.fit(runs.path, batch_size=runs.batch_size, **options).assignments
    return np.array_equal(table["probability"], rows["probability"]) and all(
        np.array_equal(_firsts(table[column].to_numpy()), _firsts(rows[field]))
        for column, field in (("story", "story"), ("first_storyline", "first_story"))
    )


def _firsts(labels: np.ndarray) -> np.ndarray:
    _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    return firsts[codes]


@cache
def _source_digest() -> str:
    """Of the code that decides a run."""
    folders = (Path(storyweave.sampler.__file__).parent, Path(storyweave.corpus.__file__).parent)
    paths = [
        path for folder in folders for path in sorted(folder.rglob("*")) if path.suffix in (".py", ".txt")
    ]
    paths += [Path(__file__), Path(__file__).with_name("prediction.py")]
    return blake2b(b"".join(path.read_bytes() for path in paths), digest_size=8).hexdigest()
