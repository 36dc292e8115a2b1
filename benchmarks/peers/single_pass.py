"""Single-pass clustering: a document joins the nearest centroid above a cosine threshold, or starts one."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from benchmarks.peers.files import command_line, write_labels
from benchmarks.peers.minilm import embed

THRESHOLDS = {"tfidf": 0.15, "minilm": 0.40}
IDLE_DAYS = 14
_BLOCK = 256

Vectors = np.ndarray | sparse.csr_array


def tfidf(texts: list[str]) -> sparse.csr_array:
    vectorizer = TfidfVectorizer(stop_words="english", sublinear_tf=True, dtype=np.float32)
    return sparse.csr_array(vectorizer.fit_transform(texts))


def cluster(vectors: Vectors, days: np.ndarray, threshold: float) -> np.ndarray:
    """Vectors have length 1 or 0. Blocks only batch the products: documents are still placed one by one."""
    labels, last_days = np.empty(len(days), np.int64), np.empty(len(days), np.int64)
    live, sums, born = np.zeros(0, np.int64), vectors[:0], 0
    starts = np.union1d(np.flatnonzero(np.diff(days)) + 1, np.arange(0, len(days), _BLOCK))
    for start, end in zip(starts, [*starts[1:], len(days)], strict=True):
        awake = np.flatnonzero(days[start] - last_days[live] <= IDLE_DAYS)
        live, sums, block = live[awake], sums[awake], vectors[start:end]
        places = _place(block, sums, threshold)
        births = max(places.max() + 1 - len(live), 0)
        live, born = np.append(live, born + np.arange(births)), born + births
        labels[start:end], last_days[live[places]] = live[places], days[start]
        members = sparse.eye_array(len(live), format="csr", dtype=np.float32)
        sums = members[:, : len(awake)] @ sums + members[:, places] @ block
    return labels


def _place(block: Vectors, sums: Vectors, threshold: float) -> np.ndarray:
    """Each document's row of `sums`. New clusters follow the last row."""
    size, clusters = block.shape[0], sums.shape[0]
    among = safe_sparse_dot(block, block.T, dense_output=True)
    products = np.pad(safe_sparse_dot(sums, block.T, dense_output=True).T, [(0, 0), (0, size)])
    squares = np.pad(row_norms(sums, squared=True), (0, size))
    places = np.empty(size, np.int64)
    for document in range(size):
        cosines = products[document] / np.sqrt(np.maximum(squares, 1e-12))
        place = cosines.argmax()
        if cosines[place] <= threshold:
            place, clusters = clusters, clusters + 1
        places[document] = place
        squares[place] += 2 * products[document, place] + among[document, document]
        products[:, place] += among[document]
    return places


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--vectors", choices=THRESHOLDS, default="tfidf")
    parser.add_argument("--threshold", type=float, help=f"default: {THRESHOLDS}")
    arguments = parser.parse_args()
    vectors = (tfidf if arguments.vectors == "tfidf" else embed)(arguments.corpus.texts)
    threshold = THRESHOLDS[arguments.vectors] if arguments.threshold is None else arguments.threshold
    write_labels(arguments.labels, cluster(vectors, arguments.corpus.days, threshold))


if __name__ == "__main__":
    main()
