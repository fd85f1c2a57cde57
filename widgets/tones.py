"""Text with a semantic tone, such as "good" or "bad", and the style of each tone."""

from collections.abc import Iterable

from rich.cells import cell_len
from textual.content import Content

Toned = tuple[str, str]
"""Text, which is never read as markup, and its tone."""

STYLES = {
    "": "",
    "good": "$text-success",
    "bad": "$text-error",
    "warn": "$text-warning",
    "active": "$text-primary",
    "dim": "$foreground 60%",
    "strong": "bold",
    "key": "bold $text-primary",
    "chosen": "bold reverse",
}
COLOURS = ("good", "bad", "warn", "active", "dim")


def content(pieces: Iterable[Toned]) -> Content:
    """An unknown tone is used as a Textual style."""
    return Content.assemble(*((text, STYLES.get(tone, tone)) if tone else text for text, tone in pieces))


def separated(pieces: Iterable[Toned], separator: str = "  ") -> list[Toned]:
    """The pieces that have any text, with a separator between them."""
    return [part for piece in pieces if piece[0] for part in ((separator, "dim"), piece)][1:]


def width_of(pieces: Iterable[Toned]) -> int:
    return sum(cell_len(text) for text, _ in pieces)


def component_css(widget: str) -> str:
    """Rules for a widget that draws its own lines, with a component class `tone--NAME` for each colour."""
    return "\n".join(f"{widget} > .tone--{tone} {{ color: {STYLES[tone]}; }}" for tone in COLOURS)
