"""Processes that meet through `jax.distributed`, and exchange bytes as arrays sharded over their devices."""

import atexit
import socket
from ipaddress import ip_address
from threading import Thread
from typing import Any

import jax
import numpy as np
from jax._src import distributed, xla_bridge
from jax._src.lib import _jax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from storyweave.corpus.errors import InputError

_LEAST_BYTES = 2**14  # messages are padded to a power of two, since each length is compiled
_GRACE_SECONDS = 60


class ContactError(InputError):
    """A process never came or has gone, so the others cannot even take leave of each other."""


class Network:
    def __init__(self, coordinator: str, processes: int, process: int, wait: int) -> None:
        """Wait for all the others. JAX must not have computed anything yet."""
        address, own_host = _addresses(coordinator, listens=process == 0)
        jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
        # JAX aborts the process when its own time is up, so ours is shorter.
        meeting = Thread(
            target=jax.distributed.initialize,
            args=(address, processes, process),
            kwargs={
                "coordinator_bind_address": address,  # JAX's default is every address of the machine
                "cluster_detection_method": "deactivate",
                "initialization_timeout": wait + _GRACE_SECONDS,
            },
            daemon=True,
        )
        meeting.start()
        meeting.join(wait)
        if meeting.is_alive():
            raise ContactError(
                f"The {processes} processes did not all reach {coordinator} in {wait} s. Start one for each "
                f"--process from 0 to {processes - 1}, or give a longer --wait."
            )
        _check_count(processes, process)
        mesh = Mesh(_connected_devices(own_host), ("processes",))
        (self._device,) = mesh.local_devices
        self._sharded = NamedSharding(mesh, PartitionSpec("processes"))
        self._replicate = jax.jit(lambda rows: rows, out_shardings=NamedSharding(mesh, PartitionSpec()))

    def exchange(self, message: bytes) -> list[bytes]:
        """Each process's message, in their order. All must call this equally often."""
        lengths = self._gather(np.array([len(message)], np.uint64).view(np.uint8)).view(np.uint64).ravel()
        width = max(1 << int(lengths.max()).bit_length(), _LEAST_BYTES)
        rows = self._gather(np.frombuffer(message.ljust(width), np.uint8))
        return [row[:length].tobytes() for row, length in zip(rows, lengths, strict=True)]

    def _gather(self, row: np.ndarray) -> np.ndarray:
        try:
            shape, own = (self._sharded.num_devices, len(row)), jax.device_put(row[None], self._device)
            rows = jax.make_array_from_single_device_arrays(shape, self._sharded, [own])
            return np.asarray(self._replicate(rows).addressable_data(0))
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            raise ContactError(f"Lost contact with another process. See its output. ({error})") from None


def _check_count(processes: int, process: int) -> None:
    """JAX lets in a process with another count, which then waits for devices that do not exist."""
    client: Any = distributed.global_state.client
    client.key_value_set(f"counts/{process}", str(processes))
    client.wait_at_barrier("counted", 1000 * _GRACE_SECONDS)
    if len(counts := sorted({count for _, count in client.key_value_dir_get("counts")})) > 1:
        raise InputError(f"The processes disagree about --processes: {' or '.join(counts)}.")


def _connected_devices(own_host: str) -> np.ndarray:
    """One CPU device of each process, kept apart from those that the sampler uses.

    JAX has no public way to do either of two things. Its collectives would listen wherever the machine's name
    points. And every process but the first would compile its kernels anew on each run.
    """
    state = distributed.global_state
    client = xla_bridge.make_cpu_client(_jax.make_gloo_tcp_collectives(state.client, hostname=own_host))
    distributed.global_state = distributed.State()
    atexit.register(state.shutdown)
    return np.array(list({device.process_index: device for device in client.devices()}.values()))


def _addresses(coordinator: str, listens: bool) -> tuple[str, str]:
    """The coordinator's address in numbers, and that of this machine on the way to it."""
    host, _, port = coordinator.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise InputError(f"--coordinator must be HOST:PORT, such as 127.0.0.1:7700, not {coordinator!r}.")
    try:
        host = socket.gethostbyname(host)
        if ip_address(host).is_unspecified:
            raise InputError("--coordinator must name one address of process 0's machine, not all of them.")
        if listens:  # JAX would crash on an address that it cannot have
            socket.create_server((host, int(port))).close()
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.connect((host, int(port)))  # this picks a route, and sends nothing
            return f"{host}:{port}", probe.getsockname()[0]
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot use --coordinator {coordinator}: {error}") from None
