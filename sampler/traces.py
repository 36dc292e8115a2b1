"""Traced kernels, kept on disk. JAX's own cache spares a process the compilation, but not the tracing."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast
from uuid import uuid4

import jax
import jaxlib.version
from jax import export
from jax.tree import unflatten

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def traced_once(kernel: Kernel) -> Kernel:
    """To go under `jax.jit`. The kernel returns a state and scores, and its keywords are static.

    Traces lie in JAX's compilation cache, under a hash of all that they depend on.
    """

    @wraps(kernel)
    def call(seed: Any, block: Any, state: Any, schedule: Any, **static: bool) -> Any:
        folder = jax.config.values["jax_compilation_cache_dir"]
        # A trace is for one platform, and beside a GPU nothing here tells which of the two will run it.
        if not folder or jax.default_backend() != "cpu":
            return kernel(seed, block, state, schedule, **static)
        leaves, tree = jax.tree.flatten((seed, block, state, schedule))
        types = list(map(jax.typeof, leaves))
        key = repr((kernel.__module__, static, tree, types, jax.config.values, _code()))
        path = Path(folder, f"trace-{sha256(key.encode()).hexdigest()}")
        try:
            stored = zlib.decompress(path.read_bytes())  # which also finds damage
        except (OSError, zlib.error):
            flat = jax.jit(lambda *values: jax.tree.leaves(kernel(*unflatten(tree, values), **static)))
            stored = bytes(export.export(flat)(*types).serialize())
            _keep(path, zlib.compress(stored))
        *after, scores = export.deserialize(bytearray(stored)).call(*leaves)
        return unflatten(jax.tree.structure(state), after), scores

    return cast(Kernel, call)


@cache
def _code() -> list[str]:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    hashes = [sha256(source.read_bytes()).hexdigest() for source in sources]
    return [jax.__version__, jaxlib.version.__version__, *hashes]


def _keep(path: Path, content: bytes) -> None:
    """Other processes may be reading it. A cache that cannot be written costs only time."""
    partial = path.with_name(f"partial-{uuid4().hex}")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
