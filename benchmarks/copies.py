"""How many documents are copies, and how often a copy's gold story differs from its original's.

python -m benchmarks.copies FILE...
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.markdown import header, row
from storyweave.corpus.copies import copy_keys, find_originals, share_a_key
from storyweave.corpus.epochs import Epochs
from storyweave.corpus.read import read_documents
from storyweave.sampler.settings import Settings

if __name__ == "__main__":
    header("Corpus", "Documents", "Copies", "Both labelled", "Labels differ")
    for path in map(Path, sys.argv[1:]):
        frame = read_documents(path).frame
        frame = frame.with_columns(copy_keys(frame), Epochs().number(frame), time="date", is_new=True)
        suspects = frame.filter(share_a_key(frame["copy_keys"], np.ones(len(frame), bool)))
        originals = find_originals(suspects, Settings.history)
        differ = suspects["story"].filter(originals >= 0) != suspects["story"].gather(
            originals[originals >= 0]
        )
        row(path.name.split(".")[0], len(frame), len(differ), differ.count(), differ.sum())
