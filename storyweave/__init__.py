"""Storylines from a stream of dated news articles or posts."""

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

# In a checkout the subpackages lie beside this folder, and Python started there finds this copy first.
_checkout = Path(__file__).resolve().parent.parent
if (_checkout / "sampler" / "__init__.py").exists() and (_checkout / "pyproject.toml").exists():
    __path__.append(str(_checkout))

# On a CPU, XLA compiles a loop into one vectorised function only if it touches under a kilobyte. Raising that
# to cover a whole sweep and its word table makes it several times as fast. There is no way to say it
# for one function, and it must be said before JAX first computes.
if "xla_backend_extra_options" not in (_flags := os.environ.get("XLA_FLAGS", "")):
    os.environ["XLA_FLAGS"] = (
        f"--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold={2**30} {_flags}".strip()
    )

__all__ = ["Changes", "InputError", "Run", "RunError", "diagnose", "fit", "recover", "simulate"]

# Imported on first use, so that `--help` is instant and the sampler runs where only JAX is installed.
_MODULES = {
    "Changes": "changes",
    "InputError": "corpus.errors",
    "Run": "run",
    "RunError": "database",
    "diagnose": "diagnosing",
    "fit": "fitting",
    "recover": "recovering",
    "simulate": "simulating",
}

if TYPE_CHECKING:
    from storyweave.changes import Changes
    from storyweave.corpus.errors import InputError
    from storyweave.database import RunError
    from storyweave.diagnosing import diagnose
    from storyweave.fitting import fit
    from storyweave.recovering import recover
    from storyweave.run import Run
    from storyweave.simulating import simulate


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'storyweave' has no attribute {name!r}")
    return getattr(import_module(f"storyweave.{_MODULES[name]}"), name)
