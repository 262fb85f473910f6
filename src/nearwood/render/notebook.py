"""The terminal's text and tables as HTML, for a notebook."""

from collections.abc import Iterable
from html import escape

from nearwood.render.terminal import Paragraphs, TextTable


class ShownAsText:
    """A result whose `repr` is made of `paragraphs` and `table`s."""

    def _repr_html_(self) -> str:
        # MathJax would read two dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{_html(self.__repr__())}</div>'


def _html(text: str) -> str:
    if isinstance(text, Paragraphs):
        return "".join(map(_html, text.parts))
    if not isinstance(text, TextTable):
        return f"<p>{escape(text)}</p>".replace("\n", "<br>")

    def line(tag: str, cells: Iterable[str]) -> str:
        sides = ("right" if is_numeric else "left" for is_numeric in text.are_numeric)
        tagged = (
            f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>' for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(tagged)}</tr>"

    head = "".join(f"<thead>{line('th', cells)}</thead>" for cells in text.lines[: text.headers])
    return f"<table>{head}<tbody>{''.join(line('td', cells) for cells in text.lines[text.headers :])}</tbody></table>"
