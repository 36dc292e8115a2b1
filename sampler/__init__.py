"""Jitted kernels, and the drivers that carry state from epoch to epoch."""

import os

# On a CPU, XLA compiles a loop into one vectorised function only if it touches under a kilobyte. Raising that
# to cover the loops over a document's tokens makes sweeps up to four times as fast. There is no way to say it
# for one function, and it must be said before JAX first computes.
if "xla_backend_extra_options" not in (_flags := os.environ.get("XLA_FLAGS", "")):
    os.environ["XLA_FLAGS"] = (
        f"--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold={2**25} {_flags}".strip()
    )
