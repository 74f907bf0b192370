"""Tables as text and as HTML. Names from users' data stay text in both."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple
lazy import html


def printable(name: Any) -> str:
    """A name must not move the cursor, break a table's rows, or hide a space at its end."""
    if isinstance(name, tuple):
        return ", ".join(map(printable, name))
    text = str(name)
    return text if text and text.isprintable() and text == text.strip() else repr(text)


def text_of(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else printable(value)


class Table(NamedTuple):
    title: str
    header: Sequence[str] | None
    rows: Sequence[Sequence[str]]  # a row may be short
    note: str = ""

    def __str__(self) -> str:
        rows = [self.header, *self.rows] if self.header else self.rows
        columns = itertools.zip_longest(*rows, fillvalue="")
        widths = [max(map(len, column)) for column in columns]
        lines = ["  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows]
        return "\n".join([*lines, self.note] if self.note else lines)

    def html(self) -> str:
        def line(tag: str, cells: Sequence[str]) -> str:
            # A notebook would typeset what stands between two dollar signs in one element.
            texts = [html.escape(cell).replace("$", "<span>$</span>") for cell in cells]
            return f"<tr>{''.join(f'<{tag}>{text}</{tag}>' for text in texts)}</tr>"

        head = f"<thead>{line('th', self.header)}</thead>" if self.header else ""
        width = max(map(len, [self.header or (), *self.rows]))
        body = "".join(line("td", [*row, *[""] * (width - len(row))]) for row in self.rows)
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.note.splitlines())
        return f"<table>{head}<tbody>{body}</tbody></table>{notes}"
