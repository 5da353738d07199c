"""Tables for a terminal, for Markdown and for a spreadsheet. Users' text stays text in all three."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from rig.text import printable

Rows = Sequence[Sequence[str]]
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


def text_table(rows: Rows, left: int = 1) -> str:
    """The first row is the heading. The first `left` columns are words, and the rest figures."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{'<' if column < left else '>'}{width}" for column, width in enumerate(widths)]
    return "\n".join("  ".join(map(format, row, formats, strict=True)).rstrip() for row in rows)


def markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def markdown_table(rows: Rows, left: int = 1) -> str:
    heading, *body = ([markdown(cell) for cell in row] for row in rows)
    rule = ["---" if column < left else "---:" for column in range(len(heading))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, rule, *body))


def csv_table(rows: Iterable[Sequence[object]]) -> bytes:
    """Text is quoted, and gets an apostrophe where a spreadsheet would run it as a formula."""
    table = io.StringIO()
    csv.writer(table, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
    return table.getvalue().encode()


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    return "'" * bool(_FORMULA.match(value)) + printable(value)


def some_of(names: Sequence[object], most: int = 10) -> str:
    """The first few, and how many more there are."""
    return ", ".join(map(str, names[:most])) + f" and {len(names) - most:,} more" * (len(names) > most)


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
