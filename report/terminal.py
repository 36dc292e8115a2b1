"""Output for a terminal, in which a document's text is never markup or a control sequence."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    return _CONTROL.sub(" ", "" if text is None else str(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The last column takes the width that is left, and wraps."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in header[:-1]:
        table.add_column(name, no_wrap=True)
    table.add_column(header[-1], overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console().print(table)


@contextmanager
def progress_bar(
    documents: int, shown: bool, task_name: str = "Finding storylines"
) -> Iterator[Callable[[int], None]]:
    """Yields a function that counts finished documents. Logs and pipes get no bar."""
    console = Console(stderr=True)
    shown = shown and (console.is_terminal or console.is_jupyter)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not shown, redirect_stdout=False) as bar:
        task = bar.add_task(task_name, total=documents)
        yield lambda finished: bar.advance(task, finished)
