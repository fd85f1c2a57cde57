import ml_dtypes
import numpy as np
import pytest

import benchtui
from benchtui.demo.dumps import Stored, write_operator
from benchtui.tensors.listing import tensor_rows
from benchtui.tensors.measure.pictures import scale_down
from benchtui.tensors.measure.planes import Plane
from benchtui.tensors.measure.statistics import HISTOGRAM_BINS, find_first, measure
from benchtui.tensors.storage import windows
from benchtui.tensors.storage.strided import Strided
from tests.support import read


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(windows, "CHUNK_ELEMENTS", 1000)


def values_of(folder, array):
    write_operator(folder, "op", outputs=[array])
    frame = read(folder).tensors
    return tensor_rows.entries(frame, frame.rows)[0].tensor.values()


@pytest.mark.parametrize(
    "dtype", [np.float16, np.float32, np.float64, ml_dtypes.bfloat16, np.int32, np.bool_]
)
@pytest.mark.parametrize("shape", [(7,), (3, 50, 500)])
def test_statistics_equal_numpys_over_the_finite_values(tmp_path, dtype, shape):
    array = np.random.default_rng(0).normal(100, 9, shape).astype(dtype)
    array.flat[5] = 0
    if dtype not in (np.int32, np.bool_):
        array.flat[1:5] = np.nan, np.inf, np.inf, -np.inf
    stored = Stored(array.view(np.uint16), dtype="bfloat16") if dtype is ml_dtypes.bfloat16 else array
    found, wide = measure(values_of(tmp_path, stored), histogram=True), array.astype(np.float64)
    finite = wide[np.isfinite(wide)]
    assert (found.count, found.zeros, found.nan, found.posinf) == (
        wide.size,
        1,
        np.isnan(wide).sum(),
        (wide == np.inf).sum(),
    )
    expected = finite.min(), finite.max(), finite.mean(), finite.std(), np.linalg.norm(finite)
    assert (found.min, found.max, found.mean, found.std, found.norm) == pytest.approx(expected, rel=1e-12)
    # A value on the edge of a bin may fall either way, so cumulative shares are compared.
    theirs = np.histogram(finite, HISTOGRAM_BINS)[0]
    assert found.histogram.sum() == finite.size
    assert np.abs(np.cumsum(found.histogram - theirs)).sum() <= 0.2 * finite.size + 7


def test_no_finite_value_gives_no_figures(tmp_path):
    found = measure(values_of(tmp_path, np.full(4, np.nan, np.float32)), histogram=True)
    assert (found.nan, found.min, found.mean, found.std, found.histogram) == (4, None, None, None, None)


def test_one_odd_value_survives_scaling_down_and_is_found(tmp_path):
    array = np.random.default_rng(1).normal(size=(2, 300, 400)).astype(np.float32)
    array[1, 17, 399], array[1, 299, 0], array[1, 150, 200] = np.nan, -50, -np.inf
    values = values_of(tmp_path, array)
    plane = Plane.of(array.shape).stepped(1)
    picture = scale_down(values, plane, 10, 20)
    assert (np.argwhere(np.isnan(picture)).tolist(), picture[9, 0], picture[5, 10]) == (
        [[0, 19]],
        -50,
        -np.inf,
    )
    turned = Plane(plane.shape, plane.cursor, 2, 1, plane.limits)
    np.testing.assert_array_equal(scale_down(values, turned, 20, 10), picture.T)
    assert find_first(values, np.isnan) == (1, 17, 399)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("1", "[1, 0, :, :]"),
        ("..., -1", "[0, :, :, 4]"),
        ("[:, 2, 1:3, 0]", "[:, 2, 1:3, 0]"),
        ("1, 2, 3, 4", "[1, 2, :, :]"),
    ],
)
def test_typed_slices(text, shown):
    assert str(Plane.of((2, 3, 4, 5)).typed(text)) == shown


@pytest.mark.parametrize("text", ["2", "x", "0,0,0,0,0", "::2", "3:1", "..., ..."])
def test_wrong_slices(text):
    with pytest.raises(ValueError, match=r"axis|axes|step|neither"):
        Plane.of((2, 3, 4, 5)).typed(text)


def test_lazy_arrays_index_as_numpys_do(tmp_path):
    rng = np.random.default_rng(2)
    array = rng.normal(size=(5, 6, 7))
    np.save(tmp_path / "a.npy", array)
    lazy = benchtui.load(tmp_path).tensors["a"]
    np.testing.assert_array_equal(np.asarray(lazy), array)
    parts = [
        0,
        -1,
        3,
        np.int64(2),
        slice(None),
        slice(1, 4),
        slice(None, None, -2),
        slice(5, 0, -3),
        slice(3, 3),
        slice(1, None, 2),
    ]
    for _ in range(200):
        key = tuple(parts[at] for at in rng.integers(len(parts), size=rng.integers(1, 4)))
        key = (..., *key) if rng.random() < 0.3 else key
        np.testing.assert_array_equal(lazy[key], array[key], strict=True)


@pytest.mark.parametrize("key", [2, np.int64(2), (np.uint8(2), ...), (np.intp(-3), slice(np.int8(0), None))])
def test_a_lazy_array_reads_only_the_row_that_is_asked_for(tmp_path, monkeypatch, key):
    array = np.arange(30).reshape(5, 6)
    np.save(tmp_path / "a.npy", array)
    read_shapes, fill = [], Strided.fill

    def recording(self, out, corner):
        read_shapes.append(out.shape)
        fill(self, out, corner)

    monkeypatch.setattr(Strided, "fill", recording)
    np.testing.assert_array_equal(benchtui.load(tmp_path).tensors["a"][key], array[2], strict=True)
    assert read_shapes == [(1, 6)]
