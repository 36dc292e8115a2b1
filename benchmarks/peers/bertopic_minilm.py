"""BERTopic with its defaults, on MiniLM through ONNX."""

import numpy as np
from bertopic import BERTopic

from benchmarks.peers.files import command_line, write_labels
from benchmarks.peers.minilm import embed


def reduce(embeddings: np.ndarray, seed: int) -> np.ndarray:
    """BERTopic's first stage alone, so that several topic sizes can share it."""
    return BERTopic().umap_model.set_params(random_state=seed, n_jobs=1).fit_transform(embeddings)


def cluster(reduced: np.ndarray, min_topic_size: int) -> np.ndarray:
    """Its second stage. The rest only renumbers and describes the topics."""
    hdbscan = BERTopic(min_topic_size=min_topic_size).hdbscan_model
    return hdbscan.set_params(prediction_data=False, core_dist_n_jobs=1).fit_predict(reduced)


def main() -> None:
    arguments = command_line(__doc__).parse_args()
    texts = arguments.corpus.texts
    topics, _ = BERTopic().fit_transform(texts, embed(texts))
    write_labels(arguments.labels, np.array(topics))


if __name__ == "__main__":
    main()
