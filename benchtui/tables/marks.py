"""What the words for states and verdicts mean: each has a mark and a tone, so colour never speaks alone."""

from typing import NamedTuple


class Cell(NamedTuple):
    text: str
    tone: str = ""
    """What it means: `good`, `bad`, `warn`, `active` or `dim`."""


SUSPECT = Cell("!", "warn")
MARKS = {
    **dict.fromkeys(("finished", "passed", "read", "match", "better"), Cell("✓", "good")),
    **dict.fromkeys(("failed", "killed", "problem", "diverged", "worse"), Cell("✗", "bad")),
    **dict.fromkeys(("incomplete", "unchecked", "unsure"), Cell("?", "warn")),
    "crashed": Cell("‼", "bad"),
    "running": Cell("▶", "active"),
    "skipped": Cell("·", "dim"),
    "pending": Cell("…", "dim"),
    "noise": Cell("~", "dim"),
    "same": Cell("=", "dim"),
    "added": Cell("+"),
    "removed": Cell("-"),
}
TROUBLE = frozenset({"incomplete", *(word for word, mark in MARKS.items() if mark.tone == "bad")})
TAG_TONES = {
    **dict.fromkeys(("failing", "fails", "worse", "NaN", "Inf", "unreadable", "introduced"), "bad"),
    **dict.fromkeys(("limit", "overflow"), "warn"),
    **dict.fromkeys(("fixed", "better"), "good"),
}
"""By the last word of a tag or a change."""
