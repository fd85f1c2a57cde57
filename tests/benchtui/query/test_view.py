import random

import numpy as np
import pytest
from rich.cells import cell_len

from benchtui.query.query import Query, Sort
from benchtui.query.settings import ViewSettings
from benchtui.query.view import build_view
from benchtui.render import wording
from benchtui.render.layout import GAP, fit_columns
from benchtui.render.remarks import LookAlikes
from benchtui.render.shortening import cut_end, cut_middle, pad, shorten_name, shorten_path
from tests.nights import write_night
from tests.support import pivot, read, write_build


def view_of(cache, *sort, group=()):
    return build_view(read(cache).results["lemonade"], Query(sort=sort, group=group))


def names(view):
    return view.frame.values("name", view.rows)


@pytest.mark.parametrize(("descending", "first"), [(False, ["nine", "ten"]), (True, ["ten", "nine"])])
def test_impossible_figures_and_blanks_come_last(tmp_path, descending, first):
    for minute, (name, rate) in enumerate(
        {"huge": 1e6, "ten": 10.0, "blank": ..., "minus": -2.0, "nine": 9.0}.items()
    ):
        write_build(tmp_path, name, minute, tps=rate)
    assert names(view_of(tmp_path, Sort("tps", descending))) == [*first, "minus", "huge", "blank"]


def test_groups_go_by_their_latest_run(tmp_path):
    write_build(tmp_path, "lucky", 0, checkpoint="a", tps=99.0)
    write_build(tmp_path, "steady", 1, checkpoint="b", tps=50.0)
    write_build(tmp_path, "slow", 2, checkpoint="a", tps=10.0)
    write_build(tmp_path, "none", 3, checkpoint="b", tps=...)
    view = view_of(tmp_path, Sort("tps", True), group=("model",))
    assert (names(view), view.starts.tolist()) == (["steady", "none", "lucky", "slow"], [0, 2, 4])


def test_numbers_in_names_sort_as_numbers(tmp_path):
    for name in ("p128", "P64", "p32"):
        write_build(tmp_path, name)
    assert names(view_of(tmp_path, Sort("name"))) == ["p32", "P64", "p128"]


def test_look_alike_groups_say_how_they_differ(tmp_path):
    for minute, driver in enumerate(("1.0", "2.0")):
        write_build(
            tmp_path, driver, minute, system_info={"CPU": "x", "Driver Versions": {"NPU": driver, "GPU": "7"}}
        )
    write_build(tmp_path, "other", 2, checkpoint="other")
    alike = LookAlikes(view_of(tmp_path, group=("model", "system", "software")), ["model"])
    assert [alike.difference(group) for group in range(3)] == ["", "NPU: 2.0", "NPU: 1.0"]


def shown_in(frame, room):
    settings = ViewSettings(merge=True)
    return {slot.name for slot in fit_columns(settings.view(frame), room, settings)}


@pytest.mark.parametrize(("nights", "kept", "dropped"), [(1, "ttft", "started"), (3, "started", "ttft")])
def test_a_date_that_alone_tells_rows_apart_beats_a_second_figure(tmp_path, nights, kept, dropped):
    for night in range(nights):
        write_build(tmp_path, f"b{night}", night * 1440, checkpoint="m")
    shown = shown_in(read(tmp_path).results["lemonade"], 27)
    assert {kept, dropped} & shown == {kept}


def test_a_narrow_pivot_keeps_the_label_that_tells_most(tmp_path):
    for night in range(2):
        for fork in "AB":
            write_night(tmp_path, night, {"chat": 1, "code": 2}, fork=fork)
    frame = read(tmp_path).results["lemonade-bench"]
    table, _ = pivot(frame, "fork_version", "tps")
    assert shown_in(table, 44) == {"model", "scenario", "value.0", "value.1", "ratio.1"}
    assert not {"age.0", "age.1"} & shown_in(table, 200)


def test_columns_fit_and_the_least_important_go_first(tmp_path):
    for minute in range(3):
        write_build(
            tmp_path, f"b{minute}", minute, checkpoint=f"org/{'long-' * 12}{minute}", prompt_tokens=minute + 1
        )
    view = view_of(tmp_path, group=("model", "device", "dtype"))
    for room in range(30, 200, 7):
        slots = fit_columns(view, room, ViewSettings())
        assert sum(slot.width + GAP for slot in slots) - GAP <= room
        assert {"model", "tps"} <= {slot.name for slot in slots}
    assert "memory" not in {slot.name for slot in fit_columns(view, 500, ViewSettings(wide=True))}


def test_numbers_have_three_or_four_digits():
    values = np.array([0.00042, 0.31249, 0.9996, 9.996, 52.44, 180.84, 1510.2, -2.013, 0, 1e12, np.nan])
    expected = ["0.000420", "0.312", "1.00", "10.0", "52.4", "180.8", "1510", "-2.01", "0.00", "1.00e+12", ""]
    assert wording.numbers(values) == expected
    assert wording.deviations(np.array([0.0004, 0.612, 33.9]), np.array([0.04, 52.4, 2730])) == [
        "±0.0004",
        "±0.6",
        "±34",
    ]


def test_shortened_text_always_fits():
    rng = random.Random(6)
    for _ in range(2000):
        text, width = "".join(rng.choices("ab/ 模é", k=rng.randint(0, 50))), rng.randint(1, 30)
        shown = rng.choice((shorten_name, shorten_path, cut_middle, cut_end))(text, width)
        assert cell_len(pad(shown, width)) == width
        assert (shown == text) == (cell_len(text) <= width)
