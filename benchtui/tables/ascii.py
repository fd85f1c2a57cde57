"""Stand-ins in ASCII, for terminals and fonts that have nothing else."""

from rich.cells import cell_len

_STAND_INS = {
    "│┃▏▕▊▎▌▐": "|",
    "─╸–—▔": "-",
    "╭╮╰╯┌┐└┘✓": "+",
    "▾▼": "v",
    "▸▶›→": ">",
    "▲": "^",
    "‹←≤": "<",
    "✗×": "x",
    "‼": "X",
    "±…": "~",
    "·": ".",
    "●": "*",
    "█▇▀": "#",
    "▆▅━": "=",
    "▄▃": "-",
    "▂▁": "_",
    "÷": "/",
    "≥": ">",
    "µ": "u",
    "░": ":",
    "▒": "=",
    "▓": "%",
    "┤├┬┴┼": "+",
}
_TABLE = {ord(character): stand_in for characters, stand_in in _STAND_INS.items() for character in characters}


def to_ascii(text: str) -> str:
    """As wide as before, so that columns stay aligned."""
    if text.isascii():
        return text
    return "".join(c if c.isascii() else "?" * cell_len(c) for c in text.translate(_TABLE))
