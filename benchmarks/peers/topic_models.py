"""tomotopy's LDA or dynamic topic model (DTM). A document goes to the topic of most of its tokens."""

import numpy as np
import tomotopy
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.peers.files import Corpus, command_line, write_labels

MODELS = ("lda", "dtm")
TOPICS, ITERATIONS = 100, 200
VOCABULARY, LEAST_DOCUMENTS = 10_000, 3
SLICES = 5  # DTM's time and memory grow as topics × words × slices


def lda(documents: list[list[str]], seed: int, topics: int = TOPICS) -> tomotopy.LDAModel:
    model = tomotopy.LDAModel(k=topics, seed=seed)
    for words in filter(None, documents):
        model.add_doc(words)
    return model


def dtm(
    documents: list[list[str]], slices: list[int], seed: int, topics: int = TOPICS, defaults: bool = False
) -> tomotopy.DTModel:
    """With tomotopy's `defaults` the gradient steps are too short to move topics from their flat start."""
    worded = [row for row, words in enumerate(documents) if words]
    kept, timepoints = np.unique(np.array(slices)[worded], return_inverse=True)
    # Gradients grow with a topic's tokens in a slice, and too long a step overshoots.
    step = min(0.1, 50 * topics * len(kept) / sum(map(len, documents)))
    # A large lr_b keeps the step nearly constant, and a large eta_var lets a document favour one topic.
    settings = {"lr_a": step * 1000**0.55, "lr_b": 1000, "lr_c": 0.55, "eta_var": 10}
    model = tomotopy.DTModel(k=topics, t=len(kept), seed=seed, **({} if defaults else settings))
    for row, timepoint in zip(worded, timepoints.tolist(), strict=True):
        model.add_doc(documents[row], timepoint=timepoint)
    return model


def main_topics(model: tomotopy.LDAModel, documents: list[list[str]]) -> np.ndarray:
    """Train on one thread, which alone is repeatable. A document without words gets -1."""
    model.train(ITERATIONS, workers=1)
    labels = np.full(len(documents), -1)
    labels[list(map(bool, documents))] = [np.bincount(document.topics).argmax() for document in model.docs]
    return labels


def cluster(corpus: Corpus, model: str, seed: int) -> np.ndarray:
    vectorizer = CountVectorizer(stop_words="english", min_df=LEAST_DOCUMENTS, max_features=VOCABULARY)
    counts = vectorizer.fit_transform(corpus.texts)
    words = vectorizer.get_feature_names_out()
    documents = [words[row.indices.repeat(row.data)].tolist() for row in counts]
    if model == "lda":
        return main_topics(lda(documents, seed), documents)
    # Runs of whole days, with about as many documents in each.
    slices = np.searchsorted(corpus.days, corpus.days) * SLICES // len(documents)
    return main_topics(dtm(documents, slices.tolist(), seed), documents)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--model", choices=MODELS, default="lda")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    write_labels(arguments.labels, cluster(arguments.corpus, arguments.model, arguments.seed))


if __name__ == "__main__":
    main()
