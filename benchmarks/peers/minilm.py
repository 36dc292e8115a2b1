"""all-MiniLM-L6-v2 through ONNX Runtime, cut and pooled as sentence-transformers does it."""

import os

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL, REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
MOST_TOKENS = 256
BATCH = 32


def embed(texts: list[str]) -> np.ndarray:
    """[texts, 384], each of unit length."""
    # With a fixed revision, files that are already cached cost no request.
    network, vocabulary = (
        hf_hub_download(MODEL, name, revision=REVISION) for name in ("onnx/model.onnx", "tokenizer.json")
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", len(os.sched_getaffinity(0))))
    session = onnxruntime.InferenceSession(network, options)
    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.enable_truncation(MOST_TOKENS)
    tokenizer.no_padding()
    tokens = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]

    # Batches of similar length waste little on padding.
    lengths = np.array([len(ids) for ids in tokens])
    order, vectors = np.argsort(lengths, kind="stable"), np.empty((len(texts), 384), np.float32)
    for batch in np.split(order, range(BATCH, len(order), BATCH)):
        mask = np.arange(lengths[batch].max()) < lengths[batch, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate([tokens[row] for row in batch])
        inputs = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": 0 * ids}
        vectors[batch] = np.einsum("dtk,dt->dk", session.run(None, inputs)[0], mask)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
