"""What the processes of a team say to each other: arrays, proof that they agree, and why one has to stop."""

import io
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from functools import partial
from hashlib import blake2b
from importlib.metadata import version
from typing import Any

import numpy as np
from scipy import sparse

from storyweave.corpus.errors import InputError
from storyweave.network import ContactError, Network
from storyweave.sampler import sharing
from storyweave.sampler.sharing import Records, Team

_FAILED, _FINE = b"!", b"."
_DIGEST_BYTES = 16


class _KnownToAll(InputError):
    """Every process raises this at the same exchange."""


@contextmanager
def teamwork(coordinator: str, processes: int, process: int, wait: int) -> Iterator[None]:
    """Inside, blocks and chains are divided among the processes. If one of them fails, all do."""
    if not 0 <= process < processes:
        raise InputError(f"--process must be from 0 to one less than --processes {processes}, not {process}.")
    if not 0 < wait <= 86_400:
        raise InputError(f"--wait must be from 1 to 86,400 seconds, not {wait}.")
    network = Network(coordinator, processes, process, wait)
    sharing.team = Team(process, processes, partial(_gather, network))
    sharing.team.agree("the versions of storyweave and JAX", (version("storyweave"), version("jax")))
    try:
        yield
    except (_KnownToAll, ContactError):
        raise
    except Exception as error:
        network.exchange(_FAILED + str(error).encode(errors="replace"))
        raise
    sharing.team.agree("whether the work is done", None)


def _gather(network: Network, subject: str, value: Any, records: Records) -> Records:
    digest = blake2b(digest_size=_DIGEST_BYTES)
    for part in _parts((subject, value)):
        digest.update(part)
    header, archive = _FINE + digest.digest(), io.BytesIO()
    np.savez(archive, **{f"{n} {name}": each for n, own in records.items() for name, each in own.items()})
    messages = network.exchange(header + archive.getvalue())
    for process, message in enumerate(messages):
        if message.startswith(_FAILED):
            raise _KnownToAll(f"Process {process} stopped: {message[1:].decode(errors='replace')}")
    gathered: Records = defaultdict(dict)
    for process, message in enumerate(messages):
        if not message.startswith(header):
            raise _KnownToAll(
                f"This process and process {process} disagree about {subject}. Give all the same command and "
                "files, with the same packages, on the same kind of processor."
            )
        for key, array in np.load(io.BytesIO(message[len(header) :]), allow_pickle=False).items():
            number, name = key.split(" ", 1)
            gathered[int(number)][name] = array
    return dict(gathered)


def _parts(value: Any) -> Iterator[bytes]:
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    elif sparse.issparse(value):
        value = [value.data, value.indices, value.indptr]
    if isinstance(value, list | tuple):
        for each in value:
            yield from _parts(each)
    else:
        yield value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode()
