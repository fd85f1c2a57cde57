import pytest

from benchtui.model import Look
from benchtui.tables.looks import abbreviator, brief_change, brief_stages
from benchtui.tables.shortening import shorten_name, shorten_path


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
    [("+126% noise", "+126% ~"), ("×3.7e+06 worse", "✗"), ("Memory +12% worse", "Memo… ✗"), ("unsure", "?")],
)
def test_a_narrow_change_never_shows_part_of_a_figure(change, shown):
    assert brief_change(change, 7) == shown


@pytest.mark.parametrize(
    ("width", "shown"), [(30, "load ✓  bench ✗  score ·"), (13, "…✓ bench ✗ …·"), (6, "✓ ✗ ·")]
)
def test_narrow_stages_keep_every_mark_and_name_the_one_that_broke(width, shown):
    assert brief_stages("load ✓  bench ✗  score ·", width) == shown


def test_what_all_rows_share_is_left_out():
    paths = ["", "/lab/run1/a.log", "/lab/run2/a.log"]
    assert [*map(abbreviator(Look.PATH, paths), paths)] == ["", "run1/a.log", "run2/a.log"]
    runs = ["golden 0853", "new 0953", "new 1053"]
    assert [*map(abbreviator(Look.RUN_NAME, runs), runs)] == ["golden", "new 0953", "new 1053"]
