import collections
import pickle
import struct
import types
import zipfile

import ml_dtypes
import numpy as np
import pytest

from benchtui.formats.arrays import pickles
from benchtui.tensors.storage import transcoded
from tests.benchtui.formats.arrays.writers import (
    literal,
    pickled_call,
    pickled_dict,
    pickled_tensor,
    pt,
    pt_of,
    zipped,
)
from tests.benchtui.tensors.listing import assert_same, assert_windows, damaged, listed

ARRAY = np.random.default_rng(0).standard_normal((3, 4, 50)).astype(np.float32)
INTEGERS = np.arange(-3, 3, dtype=np.int8).reshape(2, 3)
Pair = collections.namedtuple("Pair", "first second")


class Output(collections.OrderedDict):
    """Pickles as the outputs of transformers do, with each tensor three times."""

    def __reduce__(self):
        return Output, tuple(self.values()), dict(self), None, iter(self.items())


def saved(content, protocol=2, method=zipfile.ZIP_STORED):
    return zipped({"a/data.pkl": pickle.dumps(content, protocol)}, method)


def named(folder, data, name="a.pt"):
    (folder / name).write_bytes(data)
    return listed(folder / name)


def storage(kind, key, count=0):
    return (
        b"("
        + literal("storage")
        + f"ctorch\n{kind}\n".encode()
        + literal(key)
        + literal("cpu")
        + literal(count)
        + b"tQ"
    )


def view(maker, kind, key, shape, strides, *more, count=0):
    described = (storage(kind, key, count), *map(literal, (0, shape, strides)))
    return pickled_call(f"torch._utils._rebuild_{maker}", *described, *more)


def quantised(scheme, *parameters):
    quantiser = f"(ctorch\n{scheme}\n".encode() + b"".join(parameters) + b"t"
    body = view("qtensor", "QInt8Storage", "0", (2, 3), (3, 1), quantiser, literal(False), b"}")
    storages = {"0": INTEGERS, "1": np.array([1, 0.5, 2]), "2": np.array([0, 1, -1])}
    members = {f"a/data/{key}": array.tobytes() for key, array in storages.items()}
    return zipped({"a/data.pkl": b"\x80\2" + body + b".", **members})


def by_channel(axis):
    scales, zeros = (
        view("tensor", *own, (3,), (1,)) for own in (("DoubleStorage", "1"), ("LongStorage", "2"))
    )
    return quantised("per_channel_affine", scales, zeros, literal(axis))


def old_format():
    body = pickled_dict(
        w=view("tensor", "FloatStorage", "w", (2,), (1,), count=2),
        b=view("tensor", "CharStorage", "b", (2, 3), (3, 1), count=6),
    )
    head = b"".join(pickle.dumps(value, 2) for value in (0x1950A86A20F9469CFC6C, 1001, {}))
    storages = struct.pack("<q6sq2f", 6, INTEGERS.tobytes(), 2, 1.5, -2)
    return head + b"\x80\2" + body + b"." + pickle.dumps(["b", "w"], 2) + storages


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_numpy_arrays_and_scalars(tmp_path, monkeypatch, protocol, method):
    monkeypatch.setattr(transcoded, "PIECE_BYTES", 101)
    arrays = {
        "plain": ARRAY,
        "fortran": np.asfortranarray(ARRAY),
        "permuted": ARRAY.transpose(2, 0, 1),
        "swapped": ARRAY.astype(">f8"),
        "brain": ARRAY.astype(ml_dtypes.bfloat16),
        "empty": ARRAY[:0],
        "byte": np.array([200], np.uint8),
        "scalar": np.float64(0.8),
    }
    listing = named(tmp_path, saved(arrays | {"text": np.array(["a"])}, protocol, method))
    assert listing.names == [*arrays, "text"] and not listing.problems
    for name, array in arrays.items():
        assert_windows(listing.tensors[name].values(), np.asarray(array, float), np.random.default_rng(1), 5)


def test_listing_skips_the_arrays_of_a_pickle(tmp_path, monkeypatch):
    monkeypatch.setattr(pickles, "_MAX_READ_BYTES", 1000)
    large = np.arange(100_000.0)
    assert_same(named(tmp_path, saved({"large": large}))["large"], large)
    assert "limit of 16 MiB" in named(tmp_path, saved([*range(1000)])).problems["a.pt"]


def test_tensors_inside_and_beside_objects(tmp_path):
    looped = types.SimpleNamespace(weight=ARRAY)
    looped.parent = looped
    output = Output(logits=ARRAY, hidden=(ARRAY + 1, ARRAY + 2))
    content = {
        "others": [collections.Counter("ab"), {1}, b"bytes", "long" * 999, types.SimpleNamespace(rate=1)],
        "out": output,
        "again": output,
        "pair": Pair(ARRAY, ARRAY),
        "by": collections.defaultdict(list, step=[ARRAY]),
        "looped": looped,
        "module": types.SimpleNamespace(_modules={"fc": types.SimpleNamespace(_parameters={"bias": ARRAY})}),
    }
    listing = named(tmp_path, saved(content))
    outputs = [f"{key}.{name}" for key in ("out", "again") for name in ("logits", "hidden.0", "hidden.1")]
    assert listing.names == [*outputs, "pair.0", "pair.1", "by.step.0", "looped.weight", "module.fc.bias"]
    assert_same(listing["out.hidden.1"], ARRAY + 2)
    assert not listing.problems


def test_an_entry_that_cannot_be_read_costs_only_itself(tmp_path):
    deep = pickled_call("any.Thing", b"(" * 40 + b"t" * 40)
    sparse = pickled_call("torch._utils._rebuild_sparse_tensor", pickled_tensor((), ()))
    buffer = pickled_call(
        "torch._tensor._rebuild_from_type_v2",
        b"ctorch._utils\n_rebuild_tensor_v2\nctorch\nTensor\n(",
        storage("FloatStorage", "0") + literal(0) + b"))t}",
    )
    listing = named(tmp_path, pt(pickled_dict(deep=deep, sparse=sparse, buffer=buffer), struct.pack("<f", 7)))
    assert "nested" in listing.tensors["deep"].note and "sparse" in listing.tensors["sparse"].note
    assert_same(listing["buffer"], 7)


@pytest.mark.parametrize(
    ("bits", "value"),
    [({"conj": True}, 1 - 2j), ({"neg": True}, -1 - 2j), ({"conj": True, "neg": True}, -1 + 2j)],
)
def test_conjugate_and_negative_bits(tmp_path, bits, value):
    body = view("tensor_v2", "ComplexFloatStorage", "0", (), (), literal(False), b"}", literal(bits))
    assert_same(named(tmp_path, pt(body, struct.pack("<2f", 1, 2)))["a"], value)


def test_quantised_tensors(tmp_path):
    listing = named(tmp_path, quantised("per_tensor_affine", literal(0.5), literal(127)))
    assert_same(listing["a"], (INTEGERS.astype(int) - 127) / 2)
    tensor = named(tmp_path, by_channel(1)).tensors["a"]
    assert_windows(tensor.values(), (INTEGERS - [0, 1, -1]) * [1, 0.5, 2], np.random.default_rng(0))
    assert_windows(tensor.stored(), INTEGERS, np.random.default_rng(0), 0)
    assert "each channel" in named(tmp_path, by_channel(0)).problems["a.pt"]


def test_the_format_before_zip_archives(tmp_path):
    listing = named(tmp_path, old_format(), "pytorch_model.bin")
    assert_same(listing["w"], [1.5, -2])
    assert_same(listing["b"], INTEGERS)
    listing = named(tmp_path, old_format()[:-1], "pytorch_model.bin")
    assert_same(listing["b"], INTEGERS)
    assert listing.tensors["w"].incomplete and "waiting" in listing.problems["pytorch_model.bin"]


def test_the_bin_files_of_a_model(tmp_path):
    (tmp_path / "adapter_model.bin").write_bytes(pt_of(ARRAY))
    (tmp_path / "training_args.bin").write_bytes(saved(types.SimpleNamespace(rate=1)))
    (tmp_path / "pytorch_model.bin").write_text("version https://git-lfs.github.com/spec/v1")
    (tmp_path / "firmware.bin").write_bytes(bytes(99))
    listing = listed(tmp_path)
    assert listing.names == ["adapter_model"] and [*listing.problems] == ["pytorch_model.bin"]


@pytest.mark.parametrize(
    "data",
    [old_format(), by_channel(1), saved(Output(a=INTEGERS, b=np.int8(1))), saved(INTEGERS[None].T, 5)],
    ids=range(4),
)
def test_damaged_files(tmp_path, data):
    rng = np.random.default_rng(5)
    for number in range(300):
        (tmp_path / f"{number}.pt").write_bytes(damaged(data, rng, 420))
    listed(tmp_path).read_everything()
