"""What to say when there is nothing to show."""

import os
from collections.abc import Mapping, Sequence

from benchtui.formats.base import Format
from benchtui.watch.roots import Root
from tui.wording.paths import short_path

_FIRST_RESULT = """\
To get a first result:

    lemonade bench MODEL --output {example}

Or name the folder that your benchmarks write to, or try `benchtui demo`."""


def nothing_found(
    roots: Sequence[Root],
    formats: Sequence[Format],
    advice: Sequence[str],
    absent: Mapping[Root, str] | None = None,
) -> str:
    """`absent` says why a root cannot be looked into."""
    absent = absent or {}
    places = [
        f"{short_path(root.path)}: {absent[root]}."
        if root in absent
        else f"No results in {short_path(root.path)}."
        for root in roots
    ]
    looked_for = ["Looked for:", *(f"  - {known.looks_for}" for known in formats)]
    folder = next((root.path for root in roots if not os.path.splitext(root.path)[1][1:].isalpha()), ".")
    how = advice or [_FIRST_RESULT.format(example=os.path.join(short_path(folder), "NAME.json"))]
    return "\n\n".join(["\n".join(places), *how, "\n".join(looked_for)])
