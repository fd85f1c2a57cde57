import random

from benchtui.fields import Field
from benchtui.frames.store import Store
from benchtui.model import Column, Kind, Metric, Role, Table

TABLE = Table("t", (Column("word", "Word", Role.INFO), Column("size", "Size", Role.INFO, Kind.NUMBER)))


def rows_of(frame):
    return sorted(
        zip(
            frame.ids[frame.rows].tolist(),
            *(frame.values(n, frame.rows) for n in ("word", "size")),
            strict=True,
        )
    )


def test_frames_equal_a_plain_dictionary_and_never_change():
    rng = random.Random(7)
    store, model, frames = Store(TABLE, track_changes=True), {}, []
    for step in range(4000):
        owner = rng.randrange(40)
        model[owner] = [
            (owner * 10 + n, f"w{step}", rng.choice([None, -1.0, -2.0])) for n in range(rng.randrange(5))
        ]
        store.replace(
            owner,
            [dict(zip((Field.ID, "word", "size"), row, strict=True)) for row in model[owner]],
            is_live=True,
        )
        if rng.random() < 0.02:
            frames.append((store.frame(), sorted(row for rows in model.values() for row in rows)))
    assert all(rows_of(frame) == expected for frame, expected in frames)
    assert len(store.frame().vocabulary("word").words) < 1000


def test_only_rows_that_differ_count_as_changed():
    store = Store(TABLE, track_changes=True)
    store.replace("a", [{Field.ID: 1, "size": 5.0}, {Field.ID: 2, "size": -1.0}], is_live=False)
    before = store.frame()
    store.replace("a", [{Field.ID: 1, "size": 5.0}, {Field.ID: 2, "size": -1.0}], is_live=True)
    assert store.frame() is before
    store.replace("a", [{Field.ID: 1, "size": 5.0}, {Field.ID: 2, "size": -2.0}], is_live=True)
    assert store.frame().filled(Field.CHANGED, store.frame().rows).tolist() == [False, True]


def _random_owner(rng, owner):
    """Rows of several shapes, and what they share."""
    cells = {
        "word": lambda: rng.choice([None, "a", "b", -1, -2]),
        "size": lambda: rng.choice([None, 0.0, -1.0, -2.0, 1.0]),
        "time": lambda: Metric(rng.choice([1.0, -1.0]), samples=rng.choice([None, (-1.0,), (-2.0,)])),
    }
    shared = {"word": rng.choice("ab")} if rng.random() < 0.5 else {}
    names = [name for name in cells if name not in shared]
    rows = [
        {Field.ID: 10 * owner + at, **{name: cells[name]() for name in rng.sample(names, rng.randrange(3))}}
        for at in range(rng.randrange(1, 3))
    ]
    return rows, shared


def _plain(rows, shared):
    return [{key: value for key, value in {**row, **shared}.items() if value is not None} for row in rows]


def test_a_frame_is_new_just_if_a_row_is_whatever_batch_it_came_in():
    rng = random.Random(3)
    table = Table("t", (*TABLE.columns, Column("time", "Time", Role.METRIC, Kind.NUMBER)))
    store, model = Store(table, track_changes=True), {}
    for _ in range(600):
        before, earlier = store.frame(), {owner: _plain(*given) for owner, given in model.items()}
        for owner in rng.sample(range(8), rng.randrange(1, 4)):
            if owner not in model or rng.random() < 0.3:
                model[owner] = _random_owner(rng, owner)
            store.replace(owner, *model[owner], is_live=True)
        now, frame = {owner: _plain(*given) for owner, given in model.items()}, store.frame()
        assert (frame is before) == (now == earlier)
        wanted = [row for rows in now.values() for row in rows]
        assert rows_of(frame) == sorted(
            (row[Field.ID], str(row["word"]) if "word" in row else None, row.get("size")) for row in wanted
        )
