"""What the compare screen and `benchtui compare` both say."""

import math

from benchtui.analysis.compare.comparison import Comparison
from benchtui.marks import Cell
from benchtui.model import Tone
from benchtui.query.view import View
from benchtui.render import wording
from benchtui.render.comparison import PART_MARK
from benchtui.render.printing import as_markdown, escape_markdown
from benchtui.render.reasons import percent
from benchtui.render.shortening import cut_end
from benchtui.text import joined, plural, printable

_TONES = {"worse": Tone.BAD, "better": Tone.GOOD, "unsure": Tone.WARN}
_MOST_MEANS = 4
_MOST_LINES = 20
_LONGEST_LINE = 240
_TELLING = ("worse", "better", "unsure", "added", "removed", "not judged")
_FOLD_FROM = 8


def totals_line(found: Comparison) -> list[Cell]:
    cells = [
        Cell(f"{count:,} {name}", _TONES.get(name, Tone.PLAIN))
        for name, count in found.totals.items()
        if count
    ]
    if found.newly_failing:
        cells.insert(0, Cell(f"{plural(len(found.newly_failing), 'check')} newly failing", Tone.BAD))
    if parts := sum(change.is_part for change in found.changes):
        cells.append(Cell(f"and {plural(parts, 'part')} of these ({PART_MARK})", Tone.DIM))
    return cells


def extent(found: Comparison) -> str:
    both, either = found.results_compared
    results = either and (
        plural(both, "result") if both == either else f"{both:,} of {plural(either, 'result')}"
    )
    checks = found.checks_in_common and plural(found.checks_in_common, "check")
    return f"{joined(' and ', results, checks) or 'nothing'} compared"


def means_line(found: Comparison) -> str:
    means = found.geometric_means()
    shown = ([mean for mean in means if not math.isclose(mean.ratio, 1)] or means)[:_MOST_MEANS]
    if not shown:
        return ""
    first, *others = (f"{mean.column.title} {percent(1, mean.ratio)}" for mean in shown)
    return printable(joined(", ", f"Geometric mean: {first} ({shown[0].column.better} is better)", *others))


def environment_lines(found: Comparison) -> list[str]:
    return [
        printable(f"{name}: {old or 'none'} → {new or 'none'}")
        for name, (old, new) in found.environment.items()
    ]


def summary_lines(found: Comparison) -> list[str]:
    lines = [
        f"{', '.join(cell.text for cell in totals_line(found)) or 'No check newly fails'} ({extent(found)})",
        means_line(found),
    ]
    lists = {
        "Warning": found.warnings,
        "Now fails": found.newly_failing,
        "Vanished": found.vanished,
        "Left over": found.left_over,
        "Stale": [
            printable(f"{each.title}, last run {wording.moment(each.started)}") for each in found.stale
        ],
        "Differs": environment_lines(found),
    }
    for title, entries in lists.items():
        lines += [f"{title}: {cut_end(entry, _LONGEST_LINE)}" for entry in entries[:_MOST_LINES]]
        if len(entries) > _MOST_LINES:
            lines.append(f"{title}: and {len(entries) - _MOST_LINES:,} more")
    return [line for line in lines if line]


def as_pull_request(found: Comparison, view: View, base: str, new: str) -> str:
    """Markdown, with many unchanged rows folded away."""
    title = f"### {escape_markdown(printable(new))} against {escape_markdown(printable(base))}\n"
    blocks = [title, "".join(f"- {escape_markdown(line)}\n" for line in summary_lines(found))]
    wholes = [change.labels for change in found.changes if not change.is_part]
    shared = {
        name: value
        for name, value in (wholes[0] if wholes else {}).items()
        if name not in found.named_by and all(own.get(name) == value for own in wholes)
    }
    if said := " · ".join(f"{found.label_columns[name].title}: {value}" for name, value in shared.items()):
        blocks.append(f"All rows: {escape_markdown(printable(said))}\n")
    telling = view.frame.has_word("verdict", view.rows, _TELLING)
    if (~telling).sum() < _FOLD_FROM:
        telling[:] = True
    shown, rest = view.only(telling), view.only(~telling)
    if len(shown.rows):
        blocks.append(as_markdown(shown))
    if len(rest.rows):
        summary = f"{plural(len(rest.rows), 'row')} unchanged or within noise"
        table = as_markdown(rest)
        blocks.append(f"<details><summary>{summary}</summary>\n\n{table}\n</details>\n")
    return "\n".join(blocks)
