"""A run, or an update, in a few lines."""

from html import escape

import polars as pl

from storyweave.report.terminal import print_table, printable

TOP_STORYLINES, TOP_CHANGES = 10, 5
_HEADER = ("Storyline", "Docs", "Start", "End", "Headline")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_storylines(storylines: pl.DataFrame) -> None:
    """The largest storylines, and how many there are in all."""
    if len(storylines):
        print_table(_HEADER, _largest(storylines))
        print()
    print(_totals(storylines))


def storylines_html(storylines: pl.DataFrame) -> str:
    """The same for a notebook, whose formulas must not start at a headline's dollar sign."""
    header = "".join(f'<th style="text-align: start">{name}</th>' for name in _HEADER)
    cell = '<td style="text-align: start" dir="auto">{}</td>'.format
    rows = ("".join(cell(escape(printable(value))) for value in row) for row in _largest(storylines))
    table = "".join(f"<tr>{row}</tr>" for row in (header, *rows))
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{_totals(storylines)}</p><table>{table}</table></div>'
    )


def _largest(storylines: pl.DataFrame) -> list[tuple[object, ...]]:
    top = storylines.head(TOP_STORYLINES)
    # Times of day would leave no room for the headline.
    days = pl.col("start", "end").str.head(len("2024-03-05"))
    return top.select("storyline", "documents", days, _in_group(storylines, pl.col("headline"))).rows()


def _totals(storylines: pl.DataFrame) -> str:
    sizes = storylines["documents"]
    alone = f", {(sizes == 1).sum():,} of them with one document" if 1 in sizes else ""
    documents, distinct = int(sizes.sum()), int(storylines["distinct"].sum())
    texts = f" ({distinct:,} distinct)" if distinct < documents else ""
    return f"{counted(documents, 'document')}{texts} in {counted(len(sizes), 'storyline')}{alone}."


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
