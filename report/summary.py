"""A run, or an update, in a few lines."""

import polars as pl

from storyweave.report.terminal import print_table

TOP_STORYLINES, TOP_CHANGES = 10, 5


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_storylines(storylines: pl.DataFrame) -> None:
    """The largest storylines, and how many there are in all."""
    if len(storylines):
        top = storylines.head(TOP_STORYLINES).select(
            "storyline",
            "documents",
            # Times of day would leave no room for the headline.
            pl.col("start", "end").str.head(len("2024-03-05")),
            _in_group(storylines, pl.col("headline")),
        )
        print_table(["Storyline", "Docs", "Start", "End", "Headline"], top.rows())
        print()
    sizes = storylines["documents"]
    alone = f", {(sizes == 1).sum():,} of them with one document" if 1 in sizes else ""
    documents, distinct = int(sizes.sum()), int(storylines["distinct"].sum())
    texts = f" ({distinct:,} distinct)" if distinct < documents else ""
    print(f"{counted(documents, 'document')}{texts} in {counted(len(sizes), 'storyline')}{alone}.")


def print_changes(changes: pl.DataFrame, kinds: tuple[str, ...]) -> None:
    """The largest changes of each kind, and how many there are in all."""
    if len(changes):
        top = changes.group_by("change", maintain_order=True).head(TOP_CHANGES)
        about = _in_group(changes, pl.coalesce("into " + pl.col("merged_into"), "headline"))
        print_table(
            ["Change", "Storyline", "Added", "Headline"],
            top.select("change", "storyline", "added", about).rows(),
        )
        print()
    counts = (f"{(changes['change'] == kind).sum():,} {kind}" for kind in kinds)
    print(f"Storylines: {', '.join(counts)}.")


def _in_group(table: pl.DataFrame, text: pl.Expr) -> pl.Expr:
    if "group" not in table.columns:
        return text
    return pl.concat_str(pl.format("[{}] ", pl.col("group").str.head(30)), text, ignore_nulls=True)
