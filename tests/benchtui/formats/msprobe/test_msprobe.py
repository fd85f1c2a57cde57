import json
import math

import numpy as np
import pytest

from tests.benchtui.formats.arrays.writers import pt_of
from tests.benchtui.tensors.listing import Watched, assert_same, listed

ARRAY = np.arange(6, dtype=np.float32).reshape(2, 3)
CALL = "Module.a.b.Linear.forward.0"
OUTPUT = f"{CALL}.output.0"


def item(**fields):
    figures = {"Max": 5, "Min": 0, "Mean": 2.5, "Norm": 7.4}
    return {"type": "torch.Tensor", "dtype": "torch.float32", "shape": [2, 3]} | figures | fields


def write_dump(folder, data):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "dump.json").write_text(json.dumps({"task": "tensor", "level": "mix", "data": data}))


def write_tensor(folder, data=None):
    (folder / "dump_tensor_data").mkdir(parents=True, exist_ok=True)
    (folder / "dump_tensor_data" / f"{OUTPUT}.pt").write_bytes(data or pt_of(ARRAY))


WITH_FILE = {CALL: {"output": [item(data_name=f"{OUTPUT}.pt")]}}


def test_names_and_order(tmp_path):
    call = {
        "output": [item(), None],
        "parameters": {"weight": item()},
        "input_args": [{"type": "int", "value": 3}, [item(), {"key": item()}]],
        "input_kwargs": {"type": item(), "dtype": {"type": "torch.dtype", "value": "torch.half"}},
        "is_recompute": False,
    }
    gradients = {"bias": [item()], "input": [item()]}
    write_dump(
        tmp_path, {"Torch.sqrt.0.backward": {"input": [item()]}, CALL: call, "M.parameters_grad.0": gradients}
    )
    listing = listed(tmp_path)
    slots = ("input.1.0", "input.1.1.key", "input.type", "parameters.weight", "output.0")
    assert listing.names == [
        "Torch.sqrt.0.backward.input.0",
        *(f"{CALL}.{slot}" for slot in slots),
        "M.parameters_grad.0.bias",
        "M.parameters_grad.0.input",
    ]
    assert [operator.type for operator in listing.operators.values()][:2] == ["Torch.sqrt", "Linear"]
    assert listing.operators[CALL].facts() == {"input.0": "3", "input.dtype": "torch.half"}


def test_recorded_statistics(tmp_path):
    write_dump(
        tmp_path, {CALL: {"output": [item(dtype="BFloat16", Max=math.inf, Min=False, Mean="nan", Norm=None)]}}
    )
    tensor = listed(tmp_path).tensors[OUTPUT]
    low, high, mean, norm, *_ = tensor.recorded
    assert (tensor.dtype, low, high, math.isnan(mean), norm) == ("bfloat16", 0, math.inf, True, None)
    assert tensor.values is None and not tensor.incomplete


def test_a_checksum_is_kept_with_or_without_a_tensor_file(tmp_path):
    outputs = [item(md5="02e3a037", data_name=f"{OUTPUT}.pt"), item(md5="00000000"), item(md5=None), item()]
    write_dump(tmp_path, {CALL: {"output": outputs}})
    write_tensor(tmp_path)
    assert [tensor.checksum for _, tensor in listed(tmp_path).pairs] == ["02e3a037", "00000000", "", ""]


def test_steps_and_ranks_are_one_run(tmp_path):
    for place in ("step0/rank0", "step0/rank1", "step12/proc345", "step3/rank"):
        write_dump(tmp_path / "golden" / place, {CALL: {"output": [item()]}})
    listing = listed(tmp_path)
    assert [run.name for run in listing.runs] == ["golden"]
    assert {(op.step, op.rank) for op, _ in listing.pairs} == {(0, 0), (0, 1), (12, None), (3, None)}


@pytest.mark.parametrize("stack", [{"0": [[CALL], ["one", "two"]]}, {CALL: ["one", "two"]}])
def test_parent_and_stack(tmp_path, stack):
    write_dump(tmp_path, {CALL: {"output": [item()]}})
    (tmp_path / "stack.json").write_text(json.dumps(stack))
    (tmp_path / "construct.json").write_text(json.dumps({CALL: "Module.a"}))
    assert listed(tmp_path).operators[CALL].facts() == {"parent module": "Module.a", "stack": "one\ntwo"}


def test_a_tensor_file_that_comes_late(tmp_path):
    watched = Watched(tmp_path)
    write_dump(tmp_path, WITH_FILE)
    assert not watched.look().tensors[OUTPUT].incomplete
    (tmp_path / "dump_tensor_data").mkdir()
    assert "waiting" in watched.look().tensors[OUTPUT].note
    write_tensor(tmp_path, pt_of(ARRAY)[:50])
    assert watched.look().tensors[OUTPUT].incomplete
    write_tensor(tmp_path)
    listing = watched.look()
    assert listing.names == [OUTPUT] and not listing.problems
    assert_same(listing[OUTPUT], ARRAY)


def test_a_tensor_file_that_comes_early(tmp_path):
    watched = Watched(tmp_path)
    write_dump(tmp_path, {})
    write_tensor(tmp_path)
    assert_same(watched.look()[OUTPUT], ARRAY)
    write_dump(tmp_path, WITH_FILE)
    listing = watched.look()
    assert listing.names == [OUTPUT] and listing.tensors[OUTPUT].recorded.max == 5


def test_any_part_of_a_dump_can_be_the_root(tmp_path):
    write_dump(tmp_path, WITH_FILE)
    write_tensor(tmp_path)
    for root in ("dump.json", "dump_tensor_data", f"dump_tensor_data/{OUTPUT}.pt"):
        listing = listed(tmp_path / root)
        assert listing.names == [OUTPUT]
        assert_same(listing[OUTPUT], ARRAY)


def test_a_file_name_cannot_leave_the_dump(tmp_path):
    (tmp_path / "outside.pt").write_bytes(pt_of(ARRAY))
    write_dump(tmp_path / "run", {CALL: {"output": [item(data_name="../../outside.pt")]}})
    (tmp_path / "run" / "dump_tensor_data").mkdir()
    assert listed(tmp_path / "run").tensors[OUTPUT].values is None


def test_a_half_written_dump_keeps_what_it_gave(tmp_path):
    watched = Watched(tmp_path)
    write_dump(tmp_path, WITH_FILE)
    watched.look()
    (tmp_path / "dump.json").write_text('{"task": "ten')
    listing = watched.look()
    assert listing.names == [OUTPUT] and "not valid JSON" in listing.problems["dump.json"]


def test_values_of_the_wrong_type(tmp_path):
    odd = [None, 1, "x", [], {}, [[-1]], [2**70], {"type": 1}, 10**400]
    data = {
        f"{key}{n}": {"output": [item(**{key: value})]}
        for key in (*item(), "data_name")
        for n, value in enumerate(odd)
    }
    data |= {f"entry{n}": value for n, value in enumerate(odd)}
    data |= {f"section{n}": {"input_args": value, "other": value} for n, value in enumerate(odd)}
    write_dump(tmp_path, data)
    listing = listed(tmp_path)
    listing.read_everything()
    assert "shape" in listing.problems["dump.json"]
