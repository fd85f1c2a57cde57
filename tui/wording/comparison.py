"""What the compare screen and `benchtui compare` both say."""

from benchtui.compare.comparison import Comparison
from benchtui.tables import wording
from benchtui.tables.matching import has_word
from benchtui.tables.printing import as_markdown, escape_markdown, printed_slots
from benchtui.tables.view import View
from benchtui.text import plural, printable

_MOST_LINES = 20
_LONGEST_LINE = 240
_TELLING = ("worse", "better", "unsure", "added", "removed")
_FOLD_FROM = 8


def summary_lines(found: Comparison) -> list[str]:
    lines = [
        ", ".join(cell.text for cell in found.totals_line()) or "No check newly fails.",
        found.means_line(),
    ]
    lists = {
        "Warning": found.warnings,
        "Now fails": found.newly_failing,
        "Differs": found.environment_lines(),
    }
    for title, entries in lists.items():
        lines += [
            f"{title}: {wording.shorten(entry, _LONGEST_LINE, is_name=False)}"
            for entry in entries[:_MOST_LINES]
        ]
        lines += [f"{title}: and {len(entries) - _MOST_LINES:,} more"] * (len(entries) > _MOST_LINES)
    return [line for line in lines if line]


def as_pull_request(found: Comparison, view: View, base: str, new: str) -> str:
    """Markdown, with many unchanged rows folded away."""
    title = f"### {escape_markdown(printable(new))} against {escape_markdown(printable(base))}\n"
    blocks = [title, "".join(f"- {escape_markdown(line)}\n" for line in summary_lines(found))]
    telling = has_word(view.frame, "verdict", view.rows, _TELLING)
    if (~telling).sum() < _FOLD_FROM:
        telling[:] = True
    shown, rest = view.only(telling), view.only(~telling)
    blocks += [as_markdown(shown, printed_slots(shown, lean=True))] if len(shown.rows) else []
    if len(rest.rows):
        summary = f"{plural(len(rest.rows), 'row')} unchanged or within noise"
        table = as_markdown(rest, printed_slots(rest, lean=True))
        blocks.append(f"<details><summary>{summary}</summary>\n\n{table}\n</details>\n")
    return "\n".join(blocks)
