"""What `qa` owes an answer for: each check's latest verdict, and the latest run of each configuration."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date

import numpy as np

from benchtui.analysis.checks.past import BAD
from benchtui.analysis.checks.present import CONFIGURATION, Present, ruled_check
from benchtui.analysis.gate import Gate, GateEntry, Owed, Standing
from benchtui.analysis.rulings import Acceptances, RuledRow
from benchtui.catalog.catalog import Snapshot
from benchtui.fields import Field
from benchtui.frames.frame import Frame, Indices
from benchtui.frames.series import times
from benchtui.frames.store import Store
from benchtui.model import Column, Problem, Role, Run, Status, Table, Verdict
from benchtui.path_names import DAY_SECONDS, is_under
from benchtui.query.matching import matching_rows
from benchtui.query.query import Term
from benchtui.text import joined


def qa_gate(
    present: Present, terms: Sequence[Term] = (), *, only_new: bool = False, max_age: float | None = None
) -> Gate:
    """The filter's `terms` choose the checks that count. Those on `source` choose the machines too."""
    snapshot, checks, succession = present.snapshot, present.checks, present.succession
    rows, sources = matching_rows(checks, terms), _chosen_sources(snapshot, terms)
    gate = Gate(Acceptances(snapshot.rulings))
    gate.fine += int(checks.has_word("verdict", rows, (Verdict.PASSED,)).sum())
    gate.owe(failure_entries(checks, rows, only_new=only_new))
    skipped = np.intersect1d(rows, present.unconfirmed).tolist()
    gate.owe(check_entry(checks, row, "it failed, and has only been skipped since") for row in skipped)
    troubles = [run for run in succession.troubles if run.source in sources]
    gate.owe(trouble_entries(snapshot, troubles, unfinished=Standing.BAD))
    idle = (run for run in succession.idle_runs() if run.source in sources)
    gate.owe(run_entry(snapshot, run, joined(": ", "it checked nothing", run.note)) for run in idle)
    if not len(checks):
        # Where there are only logs, how they ended is all the evidence.
        logs = (run for run in succession.latest if run.has_closing_line and run.source in sources)
        gate.owe(barren_entries(present, sources))
        gate.fine += len(succession.cleared) + sum(1 for _ in logs)
    gate.owe(silent_sources(snapshot, max_age, sources))
    gate.owe_files(problem for problem in present.problems if _is_from(snapshot, problem, sources))
    return gate


def barren_entries(present: Present, sources: Collection[str] | None = None) -> Iterator[GateEntry]:
    for run in present.succession.barren_runs():
        if sources is None or run.source in sources:
            yield run_entry(present.snapshot, run, "it holds no result, though its earlier nights did")


def failure_entries(checks: Frame, rows: Indices, *, only_new: bool) -> Iterator[GateEntry]:
    for row in rows[checks.has_word("verdict", rows, BAD)].tolist():
        is_known = only_new and checks.text("previous", row) in BAD
        why = checks.text("message", row) or checks.text("verdict", row)
        yield check_entry(checks, row, why)._replace(standing=Standing.FINE if is_known else Standing.BAD)


def check_entry(checks: Frame, row: int, why: str) -> GateEntry:
    place = joined(" ", checks.text("what", row), checks.text(CONFIGURATION.name, row))
    return GateEntry(
        Owed.CHECK, f"{place}: {checks.text('check', row)}", why, subject=ruled_check(checks, row)
    )


def trouble_entries(snapshot: Snapshot, runs: Iterable[Run], *, unfinished: Standing) -> Iterator[GateEntry]:
    """A log's failure is one entry, though it may have failed the table beside it too."""
    for run in {run.failed_in + run.note if run.failed_in else run.id: run for run in runs}.values():
        if run.status in (Status.FAILED, Status.KILLED):
            yield run_entry(
                snapshot, run, joined(": ", f"{run.status} on {date.fromtimestamp(run.when or 0)}", run.note)
            )._replace(standing=Standing.BAD)
        else:
            entry = run_entry(snapshot, run, joined(": ", f"it is {run.status}", run.note))
            yield entry._replace(kind=Owed.UNFINISHED, standing=unfinished)


def run_entry(snapshot: Snapshot, run: Run, why: str) -> GateEntry:
    frame = snapshot.runs
    rows = frame.remembered(
        "rows by run",
        lambda: dict(zip(frame.values(Field.RUN, frame.rows), frame.rows.tolist(), strict=True)),
    )
    subject = RuledRow(frame, rows[run.id], run.when or 0) if run.id in rows else None
    return GateEntry(Owed.RUN, joined(" ", run.source, run.name), why, subject=subject)


def silent_sources(
    snapshot: Snapshot, max_age: float | None, sources: Collection[str] | None = None
) -> Iterator[GateEntry]:
    """Each path that the user named must hold something newer than `max_age`."""
    if max_age is None:
        return
    latest = {run.id: (run.when or 0) + (run.seconds or 0) for run in snapshot.runs_by_id.values()}
    for frame in snapshot.results.values():
        if Field.WHEN in frame.arrays and len(frame):
            rows = frame.rows[np.argsort(times(frame, frame.rows))]
            latest |= dict(
                zip(map(str, frame.values(Field.RUN, rows)), times(frame, rows).tolist(), strict=True)
            )
    by_name: defaultdict[str, list[float]] = defaultdict(list)
    for root, path in snapshot.real_paths.items():
        if sources is None or root.source in sources:
            runs = (run for run in snapshot.runs_by_id.values() if is_under(run.path, path))
            by_name[root.source or root.path] += [latest[run.id] for run in runs]
    for name, moments in by_name.items():
        if not moments:
            yield from () if snapshot.ignored else [GateEntry(Owed.SOURCE, name, "it holds no run")]
        elif (age := time.time() - max(moments)) > max_age:
            said = f"{age / DAY_SECONDS:.0f} days" if age > 2 * DAY_SECONDS else f"{age / 3600:.1f} hours"
            yield GateEntry(Owed.SOURCE, name, f"its newest run is {said} old")


def _chosen_sources(snapshot: Snapshot, terms: Sequence[Term]) -> set[str]:
    sources = [*{"", *(root.source for root in snapshot.roots)}]
    table = Table("sources", (Column("source", "Source", Role.PLACE),))
    frame = Store.frame_of(table, [{Field.ID: at, "source": source} for at, source in enumerate(sources)])
    return {
        sources[row] for row in matching_rows(frame, [term for term in terms if term.fields == ("source",)])
    }


def _is_from(snapshot: Snapshot, problem: Problem, sources: Collection[str]) -> bool:
    owners = [
        root for root in snapshot.roots if is_under(problem.path, snapshot.real_paths.get(root, root.path))
    ]
    return not owners or any(root.source in sources for root in owners)
