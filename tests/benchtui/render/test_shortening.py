import pytest

from benchtui.analysis.statistics.verdicts import ChangeVerdict
from benchtui.catalog.rows import RUNS
from benchtui.fields import Field
from benchtui.frames.store import Store
from benchtui.model import Look, Table
from benchtui.render.cells import ColumnCells
from benchtui.render.change_column import CHANGE
from benchtui.render.looks import abbreviator
from benchtui.render.shortening import shorten_name, shorten_path


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("some-laboratory/gpt2 float32", "…/gpt2 float32"),
        ("lab/Alpha-7B-Instruct-quantised", "Alpha-7B-…ntised"),
        ("Alpha-7B-GGUF llamacpp/rocm", "Alpha-7B-…p/rocm"),
        ("BM_MatrixMultiply/4096", "BM_Matrix…y/4096"),
        ("BM_Gemv<float>/m:256/n:128", "BM_Gemv<f…/n:128"),
    ],
)
def test_only_a_publisher_is_dropped_from_a_name(name, shown):
    assert shorten_name(name, 16) == shown


@pytest.mark.parametrize(
    ("width", "shown"),
    [
        (40, "/data/cache/first_build/stats.yaml"),
        (30, "…/cache/first_build/stats.yaml"),
        (20, "first…ild/stats.yaml"),
        (13, "…/stats.yaml"),
    ],
)
def test_a_path_keeps_its_end(width, shown):
    assert shorten_path("/data/cache/first_build/stats.yaml", width) == shown


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        (("", "+126%", ChangeVerdict.NOISE), "+126% ~"),
        (("", "×3.7e+06", ChangeVerdict.WORSE), "✗"),
        (("Memory", "+12%", ChangeVerdict.WORSE), "Memo… ✗"),
        (("", "", ChangeVerdict.UNSURE), "unsure"),
    ],
)
def test_a_narrow_change_never_shows_part_of_a_figure(change, shown):
    assert in_a_cell(CHANGE, change, 7) == shown


def in_a_cell(column, value, width):
    frame = Store.frame_of(Table("t", (column,)), [{Field.ID: 1, column.name: value}])
    return ColumnCells(frame, column, frame.rows).fitted_texts(frame.rows, width)[0].strip()


@pytest.mark.parametrize(
    ("width", "shown"), [(30, "load ✓  bench ✗  score ·"), (13, "…✓ bench ✗ …·"), (6, "✓ ✗ ·")]
)
def test_narrow_stages_keep_every_mark_and_name_the_one_that_broke(width, shown):
    column = next(column for column in RUNS.columns if column.name == "stages")
    assert in_a_cell(column, (("load", "finished"), ("bench", "failed"), ("score", None)), width) == shown


def test_what_all_rows_share_is_left_out():
    paths = ["", "/lab/run1/a.log", "/lab/run2/a.log"]
    assert [*map(abbreviator(Look.PATH, paths), paths)] == ["", "run1/a.log", "run2/a.log"]
    runs = ["golden 0853", "new 0953", "new 1053"]
    assert [*map(abbreviator(Look.RUN_NAME, runs), runs)] == ["golden", "new 0953", "new 1053"]
