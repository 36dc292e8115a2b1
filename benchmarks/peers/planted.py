"""A check of the topic models' set-up: five topics with 20 words each, none shared, in three time slices."""

import numpy as np

from benchmarks.peers.topic_models import dtm, lda, main_topics
from storyweave.diagnostics.scores import score

TOPICS, WORDS, DOCUMENTS, SLICES = 5, 20, 300, 3


def f1_by_method(tokens: int, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    truth = rng.integers(TOPICS, size=DOCUMENTS)
    documents = (WORDS * truth[:, None] + rng.integers(WORDS, size=(DOCUMENTS, tokens))).astype(str).tolist()
    slices = [row * SLICES // DOCUMENTS for row in range(DOCUMENTS)]
    models = {
        "DTM, tomotopy's defaults": dtm(documents, slices, seed, TOPICS, defaults=True),
        "DTM, our settings": dtm(documents, slices, seed, TOPICS),
        "LDA": lda(documents, seed, TOPICS),
    }
    found = {"Random labels": rng.permutation(truth)}
    found |= {name: main_topics(model, documents) for name, model in models.items()}
    return {name: score(truth, labels).bcubed_f1 for name, labels in found.items()}
