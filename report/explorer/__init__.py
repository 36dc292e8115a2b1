"""The explorer as one HTML file: its data, its own scripts and style, and Chart.js."""

import json
import zlib
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import Any

import polars as pl

_SCRIPTS = ("elements", "run", "filters", "charts", "lanes", "overview", "storyline", "main")
_CHART_JS = "django/static/chartkick/Chart.bundle.js"


def encoded_rows(table: pl.DataFrame, most_bytes: int) -> pl.Series:
    """As many of the first rows as fit, each as a JSON array."""
    values = (
        pl.struct(v=name).struct.json_encode().str.slice(len('{"v":')).str.strip_suffix("}")
        for name in table.columns
    )
    row = pl.format("[{}]", pl.concat_str(values, separator=","))
    rows = pl.Series(dtype=pl.String)
    for part in table.iter_slices():
        rows.append(part.select(row).to_series())
        if size(rows) > most_bytes:
            break
    return rows.filter((rows.str.len_bytes() + 1).cum_sum() <= most_bytes)


def size(rows: pl.Series) -> int:
    return int(rows.str.len_bytes().sum()) + len(rows)


def packed(about: dict[str, Any], tables: dict[str, tuple[list[str], pl.Series]]) -> str:
    """JSON, compressed and in Base64, where no text can pass for markup.

    `tables` have their column names and `encoded_rows`.
    """
    members = (
        f'"{name}":{{"columns":{json.dumps(columns)},"rows":[{rows.str.join(",").item()}]}}'
        for name, (columns, rows) in tables.items()
    )
    data = f'{{"about":{json.dumps(about)},"tables":{{{",".join(members)}}}}}'
    return b64encode(zlib.compress(data.encode(), level=1)).decode()


def page(data: str) -> bytes:
    """`data` is `packed`."""
    own = files(__name__)
    parts = {
        "library": files("chartkick").joinpath(_CHART_JS).read_text("utf-8"),
        "script": "\n".join(own.joinpath(f"{name}.js").read_text("utf-8") for name in _SCRIPTS),
        "style": own.joinpath("style.css").read_text("utf-8"),
    }
    # The browser runs these three and nothing else, and fetches nothing.
    hashes = {
        f"{name}_hash": b64encode(sha256(text.encode()).digest()).decode() for name, text in parts.items()
    }
    return (
        Template(own.joinpath("page.html").read_text("utf-8")).substitute(parts | hashes, data=data).encode()
    )
