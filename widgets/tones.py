"""Text that carries a meaning, and the one place where meanings get their looks."""

from collections.abc import Iterable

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


def content(pieces: Iterable[Toned]) -> Content:
    """A tone that has no meaning here is taken as a style."""
    return Content.assemble(*((text, STYLES.get(tone, tone)) if tone else text for text, tone in pieces))


def component_css(widget: str) -> str:
    """Rules for a widget that draws its own lines, with a component class `tone--NAME` for each colour."""
    return "\n".join(f"{widget} > .tone--{tone} {{ color: {STYLES[tone]}; }}" for tone in COLOURS)


COLOURS = ("good", "bad", "warn", "active", "dim")
