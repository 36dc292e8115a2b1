"""Work that several processes divide. All run the same program, so each knows its part without being told."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

Records = dict[int, dict[str, Any]]  # the named arrays or numbers that came of each numbered piece of work


class Team(NamedTuple):
    process: int = 0
    processes: int = 1
    # Everyone's records, given what all must agree on, in words and as a value, and this process's records.
    gather: Callable[[str, Any, Records], Records] = lambda _subject, _value, records: records

    def part_of(self, numbers: Sequence[int]) -> Sequence[int]:
        return numbers[self.process :: self.processes]

    def agree(self, subject: str, value: Any) -> None:
        self.gather(subject, value, {})


# As with JAX's own distributed runtime, a process is in one team for life. By default it is alone.
team = Team()
