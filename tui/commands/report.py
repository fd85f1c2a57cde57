"""`benchtui report`: the runs, then the results."""

import os
from argparse import Namespace
from dataclasses import dataclass, replace

import numpy as np

from benchtui.catalog.catalog import Snapshot
from benchtui.compare.baselines import PREVIOUS, Baseline
from benchtui.compare.changes import CHANGE, ChangeColumn
from benchtui.compare.latest import latest_only
from benchtui.errors import UsageError
from benchtui.fields import Field
from benchtui.formats import saved_file_stem, saved_rows
from benchtui.model import Run
from benchtui.tables import export
from benchtui.tables.matching import applies_to, matching_rows
from benchtui.tables.printing import as_markdown, as_text
from benchtui.tables.query import oldest_first
from benchtui.tables.settings import ViewSettings
from benchtui.tables.view import View, build_view
from benchtui.text import plural, printable
from tui.commands.printing import read, show, tell_problems
from tui.output import tell
from tui.request import check_settings, chosen_tables, formats_from, roots_from, settings_from
from tui.wording.guidance import nothing_found


@dataclass(frozen=True)
class _Report:
    snapshot: Snapshot
    runs: View
    results: list[View]
    changes: list[ChangeColumn]
    """For each table of results, if they were asked for."""
    arguments: Namespace

    def listed_runs(self) -> list[Run]:
        return self.runs.frame.runs_of(self.runs.rows)

    def sections(self) -> list[tuple[str, View]]:
        runs = [] if self.arguments.perf else [("Runs", self.runs)]
        results = [(f"Results: {view.frame.table.name}", view) for view in self.results]
        return [(title, view) for title, view in (*runs, *results) if len(view.rows)]


def run(arguments: Namespace) -> int:
    settings = settings_from(arguments)
    roots, formats = roots_from(arguments), formats_from(arguments, checks=False)
    snapshot, advice = read(roots, formats)
    check_settings(settings, snapshot, snapshot.runs)
    if arguments.runs:
        ViewSettings(sort=settings.sort).check([snapshot.runs])
    report = _select(snapshot, settings, arguments)
    tell_problems(snapshot.problems)
    if not snapshot.runs_by_id:
        tell(nothing_found(roots, formats, advice))
    elif not report.sections():
        tell(
            f"No {'runs' if arguments.runs else 'results'} match, among {plural(len(snapshot.runs), 'run')}."
        )
    text = _RENDERERS[arguments.format](report)
    if arguments.output_dir and not arguments.no_save and report.sections():
        _save(
            report,
            os.path.expanduser(arguments.output_dir),
            text if arguments.format == "table" else _text(report),
        )
    return show(text, arguments.format)


def _select(snapshot: Snapshot, settings: ViewSettings, arguments: Namespace) -> _Report:
    frames = [frame for frame in chosen_tables(settings, snapshot) if len(frame)]
    changes: list[ChangeColumn] = []
    if (
        settings.baseline
        or settings.latest
        or CHANGE.name in settings.named_columns
        or settings.threshold is not None
    ):
        baseline = Baseline.parse(settings.baseline or PREVIOUS, frames, snapshot.runs_by_id)
        tell(printable(f"Changes are against: {baseline.title}"))
        changes = [ChangeColumn(frame, baseline, settings.threshold) for frame in frames]
        frames = [found.frame for found in changes]
    frames = [*map(latest_only, frames)] if settings.latest else frames
    results = [settings.view(frame, oldest_first(frame.table)) for frame in frames]
    runs = snapshot.runs
    query = replace(settings, group=()).query(runs, oldest_first(runs.table))
    within = None
    if query.terms or settings.table or settings.latest:
        # A run is listed if it matches, or if one of its results does.
        with_results = {str(run) for view in results for run in view.frame.values(Field.RUN, view.rows)}
        within = runs.where(Field.RUN, with_results)
        if not (settings.table or settings.latest) and all(applies_to(term, runs) for term in query.terms):
            within = np.union1d(within, matching_rows(runs, query.terms))
    listed = build_view(runs, replace(query, terms=()), within)
    return _Report(snapshot, listed, [] if arguments.runs else results, changes, arguments)


def _text(report: _Report) -> str:
    return "\n".join(
        f"{title}\n\n{as_text(view, lean=report.arguments.lean)}" for title, view in report.sections()
    )


def _markdown(report: _Report) -> str:
    lean = report.arguments.lean
    return "\n".join(f"## {title}\n\n{as_markdown(view, lean=lean)}" for title, view in report.sections())


def _json(report: _Report) -> str:
    runs = [*map(export.run_record, report.listed_runs())]
    results = export.result_records(report.results)
    tables = zip(report.changes, report.results, strict=False)
    baselines = (
        record for found, view in tables for record in found.records(export.real_rows(view.frame, view.rows))
    )
    for result, baseline in zip(results, baselines, strict=False):
        result["baseline"] = baseline
    return export.as_json({"runs": runs, "results": results}, report.snapshot.problems)


def _csv(report: _Report) -> str:
    if report.arguments.runs:
        return export.as_csv([report.runs], name_tables=False)
    if unmeasured := sum(
        len(view.rows) - len(export.real_rows(view.frame, view.rows)) for view in report.results
    ):
        tell(f"benchtui: no rows for {plural(unmeasured, 'run')} that measured nothing; --runs lists them")
    return export.as_csv(report.results, name_tables=True) if report.results else "table,run\n"


_RENDERERS = {"table": _text, "markdown": _markdown, "json": _json, "csv": _csv}


def _save(report: _Report, folder: str, text: str) -> None:
    perf = report.arguments.perf
    rows, problems = saved_rows(report.listed_runs(), report.snapshot.locate, perf=perf)
    tell_problems(problems)
    # lemonade's layout has a row for each build. With no builds, our own table takes its place.
    table = export.csv_text(rows, line_end="\r\n") if rows else _csv(report)
    stem = os.path.join(folder, saved_file_stem(perf=perf))
    try:
        os.makedirs(folder, exist_ok=True)
        export.write_whole(f"{stem}.csv", table)
        export.write_whole(f"{stem}.txt", text)
    except OSError as error:
        raise UsageError(f"cannot save in {folder}: {error.strerror}") from error
    tell(f"Saved {stem}.csv and {stem}.txt")
