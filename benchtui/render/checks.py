"""The present state of the checks as JSON."""

import numpy as np

from benchtui.analysis.checks.present import FLAKY, Present, Transition, change_counts, histories, totals
from benchtui.catalog.catalog import Snapshot
from benchtui.catalog.rows import CHECKS
from benchtui.fields import Field, Key
from benchtui.query.view import View, build_view
from benchtui.render import export

_FIELDS = ("verdict", "message", "path", "line", "change", "previous")


def vanished(present: Present, view: View) -> View:
    if present.gone is not None:
        return build_view(present.gone, view.query)
    return view.with_word("change", Transition.VANISHED)


def qa_document(snapshot: Snapshot, present: Present, view: View) -> dict[str, object]:
    rows = view.rows
    pasts = zip(
        histories(snapshot.checks, rows),
        view.frame.filled(FLAKY.name, rows).tolist(),
        rows.tolist(),
        strict=True,
    )
    earlier = [
        {"history": own, "flaky": flaky, "failing_since": present.failing_since.get(row)}
        for own, flaky, row in pasts
    ]
    return {
        "totals": totals(view.frame, view.rows),
        "changes": {name.replace(" ", "_"): n for name, n in change_counts(present, view.rows).items()},
        "unfinished": [*map(export.run_record, present.unfinished)],
        "runs": [*map(export.run_record, present.latest)],
        "withdrawn": int(np.isin(present.withdrawn, rows).sum()),
        "checks": [record | own for record, own in zip(_records(view), earlier, strict=True)],
        "vanished": _records(vanished(present, view)),
    }


def _records(view: View) -> list[dict[str, object]]:
    frame, rows = view.frame, view.rows
    taken = {*_FIELDS, *(column.name for column in CHECKS.columns)} - {"source"}
    labels = {
        name: frame.values(name, rows)
        for name, c in frame.columns.items()
        if name not in taken and c.exported
    }
    fields: dict[str, Key] = {"run": Field.RUN, "name": "check", **{name: name for name in _FIELDS}}
    columns = {key: frame.values(name, rows) for key, name in fields.items()}
    return [
        {key: values[at] for key, values in columns.items()}
        | {"labels": {name: values[at] for name, values in labels.items() if values[at] is not None}}
        for at in range(len(rows))
    ]
