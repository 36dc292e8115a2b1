"""The few shapes that blocks are padded to, each of which is compiled once."""

from typing import NamedTuple


class Shape(NamedTuple):
    width: int
    documents: int
    rows: int
    vocabulary: int
    slots: int
    entries: int
    lines: int  # of the word table


class Family(NamedTuple):
    """The shapes for documents of one typical length."""

    small: Shape  # so that a day of five articles does not pay for five hundred
    full: Shape  # what blocks are cut to fit; a side that still does not fit grows fourfold


_POSTS = Family(Shape(16, 64, 256, 1024, 64, 4096, 2048), Shape(16, 512, 2048, 4096, 704, 32768, 65536))
_ARTICLES = Family(Shape(64, 64, 192, 4096, 32, 32768, 4096), Shape(64, 256, 1152, 24576, 512, 131072, 65536))
_LONGEST_MEAN_POST = 48


def family_for(mean_tokens: float) -> Family:
    return _POSTS if mean_tokens <= _LONGEST_MEAN_POST else _ARTICLES


def shape_for(family: Family, needed: Shape) -> Shape:
    if all(need <= room for need, room in zip(needed, family.small, strict=True)):
        return family.small
    sides = []
    for need, room in zip(needed, family.full, strict=True):
        while room < need:
            room *= 4
        sides.append(room)
    return Shape(*sides)
