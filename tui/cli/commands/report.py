"""`benchtui report`: the runs, then the results."""

import os
from argparse import Namespace
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchtui.analysis.compare.baselines import PREVIOUS, Baseline
from benchtui.analysis.compare.changes import CHANGE, ChangeColumn
from benchtui.analysis.latest import latest_only, with_pooled_repeats
from benchtui.analysis.pivot import pivot, pivot_metric, with_plain_names
from benchtui.catalog.catalog import Snapshot
from benchtui.errors import UsageError
from benchtui.fields import Field, Key
from benchtui.formats import saved_file_stem, saved_rows
from benchtui.model import Role, Run
from benchtui.query.matching import applies_to, matching_rows
from benchtui.query.query import find_column, oldest_first
from benchtui.query.settings import ViewSettings
from benchtui.query.view import View, build_view
from benchtui.render import export
from benchtui.render.cells import heading
from benchtui.render.printing import as_text, escape_markdown
from benchtui.render.results import results_markdown
from benchtui.text import plural, printable
from tui.cli.commands.printing import read, show, tell_problems, terminal_width
from tui.cli.request import check_settings, chosen_tables, formats_from, roots_from, settings_from
from tui.guidance import nothing_found
from tui.output import tell


@dataclass(frozen=True)
class _Report:
    snapshot: Snapshot
    runs: View
    results: list[View]
    changes: list[ChangeColumn]
    """For each table of results, if they were asked for."""
    arguments: Namespace
    settings: ViewSettings

    def listed_runs(self) -> list[Run]:
        return self.runs.frame.runs_of(self.runs.rows)

    def sections(self) -> list[tuple[str, View, ChangeColumn | None]]:
        runs = (
            []
            if self.arguments.perf
            or self.settings.pivot
            or (self.settings.columns and not self.arguments.runs)
            else [("Runs", self.runs, None)]
        )
        changes = self.changes if self.changes and not self.settings.pivot else [None] * len(self.results)
        results = [
            (f"Results: {view.frame.table.name}", view, own)
            for view, own in zip(self.results, changes, strict=False)
        ]
        return [section for section in (*runs, *results) if len(section[1].rows)]

    def columns(self, view: View) -> list[str]:
        return [] if self.settings.pivot else self.settings.columns_of(view.frame)


def run(arguments: Namespace) -> int:
    settings = settings_from(arguments)
    roots, formats = roots_from(arguments), formats_from(arguments, checks=False)
    snapshot, advice = read(roots, formats)
    if settings.tab not in ("results", "runs"):
        raise UsageError(f"report prints results and runs, and this is a view of the tab {settings.tab}")
    arguments.runs |= settings.tab == "runs"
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
            _text(report),
        )
    return show(text, arguments.format)


def _select(snapshot: Snapshot, settings: ViewSettings, arguments: Namespace) -> _Report:
    frames = [frame for frame in chosen_tables(settings, snapshot) if len(frame)]
    changes: list[ChangeColumn] = []
    baseline = Baseline()
    if (
        settings.baseline
        or settings.only_faults
        or settings.latest
        or CHANGE.name in settings.named_columns
        or settings.threshold is not None
    ):
        baseline = Baseline.parse(settings.baseline or PREVIOUS, frames, snapshot.runs_by_id)
        tell(printable(f"Changes are against: {baseline.title}"))
        changes = [ChangeColumn(frame, baseline, settings.threshold) for frame in frames]
        frames = [found.frame for found in changes]
    frames = [*map(latest_only if settings.latest else with_pooled_repeats, frames)]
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
    if settings.pivot:
        results = [
            found for view in results if (found := _pivoted(view, settings, baseline, arguments.format))
        ]
    return _Report(snapshot, listed, [] if arguments.runs else results, changes, arguments, settings)


def _pivoted(view: View, settings: ViewSettings, baseline: Baseline, kind: str) -> View | None:
    label, metric = find_column(view.frame.columns, settings.pivot or ""), pivot_metric(view, settings)
    if label is None or metric is None:
        return None
    if label.role is Role.METRIC:
        raise UsageError(f"--pivot takes a label, and {label.name} is a metric")
    first = baseline.value_of(view.frame, label)
    frame, values = pivot(view.frame, view.rows, label.name, metric.name, first)
    frame = with_plain_names(frame, values, first) if kind in ("csv", "json") else frame
    table = replace(frame.table, name=f"{view.frame.table.name}, {heading(metric)} by {label.title}")
    return ViewSettings(merge=settings.merge).view(replace(frame, table=table))


def _text(report: _Report, room: int | None = None) -> str:
    tables = (
        (title, as_text(view, report.columns(view), lean=report.arguments.lean, room=room))
        for title, view, _ in report.sections()
    )
    return "\n".join(f"{title}\n\n{text}" for title, text in tables)


def _fitted_text(report: _Report) -> str:
    return _text(report, None if report.settings.wide else terminal_width())


def _markdown(report: _Report) -> str:
    return "\n".join(
        f"## {escape_markdown(title)}\n\n"
        + results_markdown(view, changes, report.columns(view), lean=report.arguments.lean)
        for title, view, changes in report.sections()
    )


def _json(report: _Report) -> str:
    if report.settings.pivot:
        rows = [
            {"table": view.frame.table.name, **row}
            for view in report.results
            for row in export.plain_records(view)
        ]
        return export.as_json({"pivot": rows}, report.snapshot.problems)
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
        return export.as_csv([_with_only(report.runs, report.columns(report.runs))], name_tables=False)
    if unmeasured := sum(
        len(view.rows) - len(export.real_rows(view.frame, view.rows)) for view in report.results
    ):
        tell(f"benchtui: no rows for {plural(unmeasured, 'run')} that measured nothing; --runs lists them")
    views = [_with_only(view, report.columns(view)) for view in report.results]
    return (
        export.as_csv(views, name_tables=len(views) > 1 or not report.settings.columns)
        if views
        else "table,run\n"
    )


def _with_only(view: View, names: list[str]) -> View:
    """A metric's deviation and range come along only if they are named too."""
    frame = view.frame
    columns = {name: replace(frame.columns[name], exported=True) for name in names}
    arrays: dict[Key, Any] = {key: array for key, array in frame.arrays.items() if not isinstance(key, tuple)}
    return replace(view, frame=replace(frame, columns=columns, arrays=arrays)) if names else view


_RENDERERS = {"table": _fitted_text, "markdown": _markdown, "json": _json, "csv": _csv}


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
