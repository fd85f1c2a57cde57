"""How each look of text gives way when its column is narrow."""

import os
from collections import Counter
from collections.abc import Callable, Sequence

from rich.cells import cell_len

from benchtui.model import STAGE_SEPARATOR, Look
from benchtui.tables.marks import MARKS
from benchtui.tables.shortening import ELLIPSIS, cut_end, cut_middle, shorten_name, shorten_path


def brief_change(text: str, width: int) -> str:
    """A mark stands for the verdict. A metric's name outlasts its figure, which would pass for the main one's."""
    said, _, verdict = text.rpartition(" ")
    if verdict not in MARKS:
        return cut_end(text, width)
    room = width - 2
    if cell_len(said) > room:
        # Part of a figure would read as another figure, so it goes whole.
        metric = said.rpartition(" ")[0]
        said = cut_end(metric, room) if metric else ""
    return f"{said} {MARKS[verdict].text}".strip()


def brief_stages(text: str, width: int) -> str:
    """Stages lose their names and keep their marks. The last name to go is that of the first stage not done."""
    stages = text.split(STAGE_SEPARATOR)
    done = MARKS["finished"].text
    telling = next((at for at, stage in enumerate(stages) if not stage.endswith(done)), len(stages) - 1)
    brief = [*stages]
    for at in range(len(stages)):
        if at != telling and cell_len(text) > width:
            brief[at] = ELLIPSIS + stages[at][-1:]  # A bare mark would seem to belong to the next name.
            text = " ".join(brief)
    return text if cell_len(text) <= width else cut_end(" ".join(stage[-1:] for stage in stages), width)


SHORTENERS: dict[Look, Callable[[str, int], str]] = {
    Look.NAME: shorten_name,
    Look.WHOLE_NAME: cut_middle,
    Look.RUN_NAME: cut_middle,
    Look.PATH: shorten_path,
    Look.STAGES: brief_stages,
}
"""The other looks lose their end."""


def abbreviator(look: Look, words: Sequence[str]) -> Callable[[str], str]:
    """Takes from one of a column's words what is not needed to tell it from the others."""
    if look is Look.PATH:
        # Unlike commonpath, it is quick on a home folder's files, and takes paths on two drives.
        shared = os.path.commonprefix([*filter(None, words)]).rstrip(os.sep)  # noqa: RUF071
        folder = shared[: shared.rfind(os.sep) + 1]
        return lambda path: path.removeprefix(folder)
    firsts = Counter(word.partition(" ")[0] for word in words)
    return lambda name: first if firsts[first := name.partition(" ")[0]] == 1 else name
