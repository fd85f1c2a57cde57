import numpy as np

from benchtui.formats.ascend.names import as_in_file_name
from tests.benchtui.tensors.listing import CORPUS, assert_same, expected, listed, needs_corpus, whole

pytestmark = needs_corpus


def test_every_tensor_of_every_file():
    checked = 0
    for path, facts in expected()["files"].items():
        listing = listed(CORPUS / path)
        tensors = {tensor.slot: tensor for _, tensor in listing.pairs}
        for wanted in facts["tensors"]:
            tensor = tensors[f":{wanted['io']}:{wanted['index']}"]
            if "npy" not in wanted:
                assert tensor.values is None or wanted["dtype"] == "QINT8", path
                continue
            assert_same(whole((tensor.stored or tensor.values)()), np.load(CORPUS / wanted["npy"]))
            original = np.load(CORPUS / wanted.get("original", wanted)["npy"])
            assert_same(whole(tensor.values()), original)
            assert tensor.shape == original.shape
            checked += 1
        if facts["tensors"] and "ffts" not in facts:
            assert [*listing.operators] == [as_in_file_name(facts.get("header_op_name") or facts["op_name"])]
            assert listing.pairs[0][0].type == (facts["op_type"] or "")
            assert listing.pairs[0][0].order == facts["timestamp"]
    assert checked > 150


def test_slices_are_stitched():
    for folder, facts in expected()["ffts"].items():
        listing = listed(CORPUS / folder)
        assert [*listing.operators] == [facts["op_name"]]
        if facts["missing_slices"]:
            assert all(tensor.incomplete and tensor.values is None for tensor in listing.tensors.values())
            continue
        for index, output in enumerate(facts["outputs"]):
            assert_same(listing[f"{facts['op_name']}:output:{index}"], np.load(CORPUS / output["npy"]))


def test_only_short_files_are_problems():
    problems = listed(CORPUS / "cann").problems
    assert {name.split(".")[1] for name in problems} == {
        "header_cut",
        "length_only",
        "payload_cut",
        "zero_bytes",
    }


def test_overflow_records_mark_their_operators():
    operators = listed(CORPUS / "cann" / "overflow").operators
    assert [operators[f"overflow_{task}"].warning for task in (21, 22, 23)] == [
        "overflow in AI Core",
        "overflow in AI Core",
        "overflow in AI Vector",
    ]
    assert "status 0x20" in operators["overflow_21"].facts()["overflow in AI Core"]


def test_buffers_and_workspaces():
    listing, name = listed(CORPUS / "cann" / "shapes"), "block_0_attn_all_sections"
    assert_same(listing[f"{name}:buffer:0"], np.arange(32))
    assert listing.operators[name].facts()["workspace 0 log"] == "tile 0 done\ntile 1 done"


def test_the_pair_is_two_runs():
    assert [run.name.split()[0] for run in listed(CORPUS / "cann" / "pair").runs] == [
        "candidate",
        "golden",
    ]
