"""A run's explorer: as much of each of its tables as fits in a page that stays quick."""

from storyweave.report.explorer import encoded_rows, packed, page, size
from storyweave.shown import Shown
from storyweave.tables import Tables

# A browser reads this much data in a second or so. Packed, it must leave the page under 20 MB.
DATA_BYTES, PACKED_BYTES = 36_000_000, 18_000_000
# The most that each table may take of it. The documents come last, and get all that is left.
_STORYLINES_SHARE = 0.25
_SHARES = {"events": 0.25, "parts": 0.08, "wholes": 0.02, "weights": 0.05, "merges": 0.02, "documents": 1.0}


def explorer(tables: Tables) -> bytes:
    """The whole of report.html. The same tables always give the same bytes."""
    shown, most_bytes = Shown(tables), DATA_BYTES
    while len(data := _data(shown, most_bytes)) > PACKED_BYTES:
        most_bytes = most_bytes * PACKED_BYTES // len(data) * 19 // 20
    return page(data)


def _data(shown: Shown, most_bytes: int) -> str:
    storylines = shown.storylines
    rows = encoded_rows(storylines, int(_STORYLINES_SHARE * most_bytes))
    owners = storylines.head(len(rows)).select(storyline="id").with_row_index("owner")
    encoded, room = {"storylines": (storylines.columns, rows)}, most_bytes - size(rows)
    left_out = {"storylines": len(storylines) - len(rows)}
    for name, share in _SHARES.items():
        table = getattr(shown, name)
        count = len(table)
        if "storyline" in table.columns:
            table = table.join(owners, on="storyline", maintain_order="left").drop("storyline")
        rows = encoded_rows(table, min(room, int(share * most_bytes)))
        encoded[name], room, left_out[name] = (table.columns, rows), room - size(rows), count - len(rows)
    left_out["sources in the filter"] = shown.placed["source"].drop_nulls().n_unique() - len(shown.sources)
    left_out["entries of other levels"] = left_out.pop("parts") + left_out.pop("wholes")
    left_out["charts of weights"] = left_out.pop("weights")
    return packed(shown.about | {"left_out": {name: n for name, n in left_out.items() if n}}, encoded)
