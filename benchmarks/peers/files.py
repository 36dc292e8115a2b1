"""A corpus file in, and a file of labels out."""

import argparse
import gzip
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Corpus:
    """Documents in order of date, without their gold labels."""

    titles: list[str]
    bodies: list[str]
    days: np.ndarray  # [documents] whole days, ascending

    @classmethod
    def of(cls, rows: list[dict]) -> "Corpus":
        days = np.array([row["date"][:10] for row in rows], "datetime64[D]").astype(np.int64)
        if (np.diff(days) < 0).any():
            raise SystemExit("The rows of a corpus must be in order of date.")
        return cls([row.get("title") or "" for row in rows], [row.get("text") or "" for row in rows], days)

    @property
    def texts(self) -> list[str]:
        return [f"{title} {body}".strip() for title, body in zip(self.titles, self.bodies, strict=True)]


def read_rows(path: Path) -> list[dict]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def command_line(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "corpus", type=lambda path: Corpus.of(read_rows(Path(path))), help="gzipped JSON Lines"
    )
    parser.add_argument("labels", type=Path, help="gets a line for each row: its cluster, or -1 for none")
    return parser


def write_labels(path: Path, labels: np.ndarray) -> None:
    np.savetxt(path, labels, fmt="%d")
