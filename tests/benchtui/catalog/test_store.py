import random

from benchtui.catalog.store import Store
from benchtui.fields import Field
from benchtui.model import Column, Kind, Role, Table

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
            is_news=True,
        )
        if rng.random() < 0.02:
            frames.append((store.frame(), sorted(row for rows in model.values() for row in rows)))
    assert all(rows_of(frame) == expected for frame, expected in frames)
    assert len(store.frame().vocabulary("word").words) < 1000


def test_only_rows_that_differ_count_as_changed():
    store = Store(TABLE, track_changes=True)
    store.replace("a", [{Field.ID: 1, "size": 5.0}, {Field.ID: 2, "size": -1.0}], is_news=False)
    before = store.frame()
    store.replace("a", [{Field.ID: 1, "size": 5.0}, {Field.ID: 2, "size": -1.0}], is_news=True)
    assert store.frame() is before
    store.replace("a", [{Field.ID: 1, "size": 5.0}, {Field.ID: 2, "size": -2.0}], is_news=True)
    assert store.frame().filled(Field.CHANGED, store.frame().rows).tolist() == [False, True]
