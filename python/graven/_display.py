"""Lists that show as tables, in a notebook and in a terminal."""

from __future__ import annotations

import html
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import pandas

_T = TypeVar("_T")
_SHOWN = 50


class Rows(list[_T]):
    """A list whose items are also the rows of a table."""

    def __init__(self, items: Iterable[_T], cells: Callable[[_T], dict[str, Any]]) -> None:
        super().__init__(items)
        self._cells = cells

    def to_pandas(self) -> pandas.DataFrame:
        import pandas

        return pandas.DataFrame([self._cells(item) for item in self])

    def _texts(self) -> list[list[str]]:
        rows = [self._cells(item) for item in self[:_SHOWN]]
        header = list(dict.fromkeys(name for row in rows for name in row))
        return [header, *([_text(row.get(name)) for name in header] for row in rows)]

    def _rest(self) -> str:
        return f"and {len(self) - _SHOWN} more" if len(self) > _SHOWN else ""

    def _repr_html_(self) -> str:
        header, *rows = ([html.escape(text) for text in row] for row in self._texts())
        head = "".join(f"<th>{name}</th>" for name in header)
        body = "".join("<tr>" + "".join(f"<td>{text}</td>" for text in row) + "</tr>" for row in rows)
        # The classes keep a notebook from reading "$" as mathematics.
        table = '<table class="tex2jax_ignore mathjax_ignore">'
        return f"{table}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{self._rest()}"

    def __str__(self) -> str:
        rows = self._texts()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, self._rest()]).rstrip()


def _text(value: object) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
