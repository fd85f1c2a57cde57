import io
import pickle
import struct
import zipfile

import numpy as np
import pytest

from benchtui.formats.arrays import archives
from tests.benchtui.formats.arrays.writers import literal, pickled_tensor, pt, pt_of, safetensors, zipped
from tests.benchtui.tensors.listing import assert_same, assert_windows, damaged, listed, whole

ARRAY = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
TIME = 1_700_000_000_000_000
WEIGHTS = {
    "__metadata__": {"format": "pt"},
    "b": {"dtype": "BF16", "shape": [1], "data_offsets": [240, 242]},
    "w": {"dtype": "F32", "shape": [3, 4, 5], "data_offsets": [0, 240]},
}


def saved(save, *arrays, **named):
    buffer = io.BytesIO()
    save(buffer, *arrays, **named)
    return buffer.getvalue()


def npy_header(shape):
    return saved(
        np.lib.format.write_array_header_1_0, {"descr": "<f4", "fortran_order": False, "shape": shape}
    )


def weights():
    return safetensors(WEIGHTS, ARRAY.tobytes() + b"\x80\x3f")


def listing_of(folder, name, data):
    (folder / name).write_bytes(data)
    return listed(folder)


@pytest.mark.parametrize("dtype", ["<f2", ">f2", ">f8", "i1", ">u4", "?", "c8", ">c16"])
@pytest.mark.parametrize("order", "CF")
def test_npy_and_npz(tmp_path, dtype, order):
    array = ARRAY.astype(dtype, order=order)
    np.save(tmp_path / "lone.npy", array)
    np.savez(tmp_path / "stored.npz", x=array, scalar=array[0, 0, 1], empty=array[:0])
    np.savez_compressed(tmp_path / "packed.npz", x=array)
    listing, rng = listed(tmp_path), np.random.default_rng(0)
    for name in ("lone", "stored/x", "packed/x"):
        assert_windows(listing.tensors[name].values(), array, rng, 6)
    assert_same(listing["stored/scalar"], array[0, 0, 1])
    assert_same(listing["stored/empty"], array[:0])
    assert len(listing.runs) == 1 and not listing.problems


def test_named_archives_are_runs_that_pair_by_key(tmp_path):
    for name in ("golden", "candidate"):
        np.savez(tmp_path / name, z=ARRAY, a=ARRAY)
    listing = listed(tmp_path / "golden.npz", tmp_path / "candidate.npz")
    assert listing.names == ["z", "z", "a", "a"]
    assert [run.name for run in listing.runs] == ["candidate.npz", "golden.npz"]


def test_names_that_pair_with_operator_dumps(tmp_path):
    dump = f"Add.add.1.2.{TIME}"
    for name in (f"{dump}.output.0.NCHW", f"{dump}.output.0", f"{dump}.input.1", f"conv.2.{TIME + 1}"):
        np.save(tmp_path / f"{name}.npy", ARRAY)
    listing = listed(tmp_path)
    assert listing.names == ["add:input:1", "add:output:0", "add:output:0:NCHW", "conv:output:2"]
    assert len(listing.operators["add"].tensors) == 3


def test_text_shows_its_bytes(tmp_path):
    tensor = listing_of(tmp_path, "a.npy", saved(np.save, np.array([b"ab"]))).tensors["a"]
    assert tensor.values is None and whole(tensor.stored()).tobytes() == b"ab"


def test_safetensors_whole_and_short(tmp_path):
    listing = listing_of(tmp_path, "model-00001-of-00002.safetensors", weights())
    assert listing.names == ["model/w", "model/b"]
    assert_same(listing["model/b"], [1])
    listing = listing_of(tmp_path, "model-00001-of-00002.safetensors", weights()[:-1])
    assert_same(listing["model/w"], ARRAY)
    assert listing.tensors["model/b"].incomplete and listing.problems


@pytest.mark.parametrize("order", ["little", "big"])
def test_a_strided_pt(tmp_path, order):
    storage = ARRAY.astype(">f4" if order == "big" else "<f4").tobytes()
    listing = listing_of(tmp_path, "a.pt", pt(pickled_tensor((2, 3, 4), (2, 20, 5), 1), storage, order))
    assert_windows(
        listing.tensors["a"].values(), ARRAY[:, :, 1::2].transpose(2, 0, 1), np.random.default_rng(0)
    )


def test_a_pt_of_nested_tensors(tmp_path):
    parameter = (
        b"ctorch._utils\n_rebuild_parameter\n(" + pickled_tensor((2,), (1,), 0, "ByteStorage") + b"\x88tR"
    )
    float8 = pickled_tensor((), (), 1, "UntypedStorage", "float8_e4m3fn")
    body = b"ccollections\nOrderedDict\n)R(" + literal("w") + parameter + literal("more") + b"](K\5" + float8
    listing = listing_of(tmp_path, "a.pth", pt(body + b"eu}b", b"\1\x38"))
    assert_same(listing["a/w"], [1, 0x38])
    assert_same(listing["a/more.1"], 1)


def test_tensors_under_keys_that_are_never_hashed(tmp_path):
    tensor = pickled_tensor((), ())
    body = b"}(" + literal((1, 2)) + tensor + literal(2**99) + tensor + literal(7) + tensor + b"u"
    assert listing_of(tmp_path, "a.pt", pt(body, bytes(4))).names == ["a/?", "a/?", "a/7"]


def test_a_python_path_file_is_left_alone(tmp_path):
    assert not listing_of(tmp_path, "paths.pth", b"/some/folder\n").problems


def test_a_hostile_pickle_does_nothing(tmp_path):
    class Hostile:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    for protocol in (0, 2, 4):
        (tmp_path / f"{protocol}.pt").write_bytes(zipped({"a/data.pkl": pickle.dumps(Hostile(), protocol)}))
    np.save(tmp_path / "objects.npy", np.array([Hostile()]))
    np.savez(tmp_path / "objects.npz", np.array([Hostile()]))
    problems = listed(tmp_path).problems
    assert len(problems) == 5 and all("pickle" in reason for reason in problems.values())
    assert not (tmp_path / "touched").exists()


def with_unpacked_size(data, size):
    at = data.index(b"PK\1\2") + 24
    return data[:at] + struct.pack("<I", size) + data[at + 4 :]


REFUSED = [
    ("a.npy", npy_header((2**40, 2**40)), "absurd shape"),
    ("a.npy", npy_header((-1, 4)), "negative"),
    ("a.npy", npy_header((10**9,)), "waiting for the rest"),
    ("a.npy", b"\x93NUMPY\2\0\xff\xff\xff\xff", "claims a header"),
    ("a.npy", b"text", "not a NumPy array"),
    ("a.npz", zipped({"x.npy": npy_header((10**9,))}), "needs 4,000,000,000 bytes"),
    ("a.npz", with_unpacked_size(zipped({"x.npy": bytes(99)}, zipfile.ZIP_DEFLATED), 2**31), "zip bomb"),
    ("a.npz", zipped({"x.npy": b"x"}, zipfile.ZIP_BZIP2), "another method"),
    ("a.npz", saved(np.savez, ARRAY)[:-30], "waiting"),
    ("a.safetensors", b"\xff" * 16, "claims a header"),
    ("a.safetensors", safetensors({"w": WEIGHTS["w"] | {"shape": [99, 99]}}, bytes(240)), "needs 39,204"),
    ("a.safetensors", safetensors({"w": WEIGHTS["w"] | {"data_offsets": [0, 2**60]}}, b""), "absurd size"),
    ("a.pt", pickle.dumps(1, 2), "bare pickle"),
    ("a.pt", pt(pickled_tensor((9, 9), (9, 1)), bytes(8)), "its storage has 8"),
    ("a.pt", pt(pickled_tensor((2,), (-1,)), bytes(8)), "no valid shape"),
    ("a.pt", pt(pickled_tensor((2**19, 2**19), (0, 0)), bytes(8)), "absurd shape"),
    ("a.pt", pt(b"]q\0h\0a"), "nested"),
    ("a.pt", pt(b"(" + b"N" * 999 + b"tq\0" + (b"0(" + b"h\0" * 999 + b"tq\0") * 3), "too often"),
    ("a.pt", pt(b"\x8e" + struct.pack("<Q", 2**60)), "does not parse"),
    ("a.pt", pt(b"Nr\xff\xff\xff\x7f"), "no tensor"),
]


@pytest.mark.parametrize(("name", "data", "cause"), REFUSED, ids=[case[2] for case in REFUSED])
def test_refusals(tmp_path, name, data, cause):
    listing = listing_of(tmp_path, name, data)
    assert cause in listing.problems[name]
    assert all(tensor.values is None for tensor in listing.tensors.values())


def test_a_zip_bomb_that_tells_the_truth(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "_HARMLESS_BYTES", 100_000)
    np.savez_compressed(tmp_path / "a.npz", np.zeros(100_000))
    assert "zip bomb" in listed(tmp_path).problems["a.npz"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("ending", "data", "span"),
    [
        (".npy", saved(np.save, ARRAY), 80),
        (".npz", saved(np.savez, ARRAY[0, 0]), None),
        (".npz", saved(np.savez_compressed, ARRAY), None),
        (".safetensors", weights(), 180),
        (".pt", pt_of(ARRAY[0, 0]), None),
    ],
    ids=range(5),
)
def test_damaged_files(tmp_path, ending, data, span):
    rng = np.random.default_rng(5)
    for number in range(400):
        (tmp_path / f"{number}{ending}").write_bytes(damaged(data, rng, span))
    listed(tmp_path).read_everything()
