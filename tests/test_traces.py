"""Traced kernels on disk: when one is used again, and when it must not be."""

import jax
import numpy as np
import pytest

from storyweave.sampler import traces


@pytest.fixture
def folder(tmp_path, monkeypatch):
    values = jax.config.values | {"jax_compilation_cache_dir": str(tmp_path / "cache")}
    monkeypatch.setattr(type(jax.config), "values", values)
    return tmp_path / "cache"


def is_traced(size=3, twice=False):
    """Whether a new process would run the kernel's Python code."""
    calls = []

    def kernel(seed, block, state, schedule, *, twice):
        calls.append(1)
        return {"sum": state["sum"] + block * schedule}, seed * (1 + twice)

    advance = jax.jit(traces.traced_once(kernel), static_argnames="twice")
    state, scores = advance(np.float32(5), np.arange(size), {"sum": np.ones(size)}, 2, twice=twice)
    assert state["sum"].tolist() == list(range(1, 2 * size, 2)) and scores == 5 * (1 + twice)
    return bool(calls)


def test_a_trace_serves_only_its_shapes_choices_and_code(folder, monkeypatch):
    assert is_traced() and not is_traced()
    assert is_traced(size=4) and is_traced(twice=True)
    monkeypatch.setattr(traces, "_code", lambda: ["a later version"])
    assert is_traced()


def test_a_damaged_trace_is_replaced(folder):
    is_traced()
    (path,) = folder.glob("trace-*")
    path.write_bytes(path.read_bytes()[:-9])
    assert is_traced() and not is_traced()


def test_a_cache_that_cannot_be_written_is_done_without(folder):
    folder.touch()
    assert is_traced() and is_traced()
