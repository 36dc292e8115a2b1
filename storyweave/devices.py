"""JAX, set up for a job that runs again and again. It is imported only by a process that samples."""

from platformdirs import user_cache_path

from storyweave.corpus.errors import InputError


def start_jax(device: str) -> str:
    """Keep compiled kernels between processes, and return a description of the device."""
    import jax

    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(user_cache_path("storyweave") / "jax"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    return describe_device(device)


def describe_device(device: str) -> str:
    if device == "cpu":
        return "CPU"
    if device != "gpu":
        raise InputError(f"--device must be cpu or gpu, not {device!r}.")
    import jax

    try:
        return f"GPU ({jax.devices(device)[0].device_kind})"
    except RuntimeError as error:
        raise InputError(
            f"JAX cannot use --device {device}. For a GPU, install storyweave[gpu]. ({error})"
        ) from None
