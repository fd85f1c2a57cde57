import csv

import numpy as np
import pytest

from tests.benchtui.tensors.listing import CORPUS, assert_same, expected, listed, needs_corpus, whole

pytestmark = needs_corpus


def test_every_dump_lists_its_tensors():
    for path, facts in expected()["msprobe_dumps"].items():
        listing = listed((CORPUS / path).parent)
        assert len(listing.tensors) == len(listing.pairs) == facts["tensors"], path
        assert listing.pairs[0][0].name == facts["first_entry"]
        assert listing.pairs[0][0].facts()["stack"]
        assert not listing.problems


def test_every_tensor_file():
    by_path = {tensor.path: tensor for _, tensor in listed(CORPUS / "msprobe").pairs}
    for path, facts in expected()["msprobe_tensors"].items():
        array, wanted = whole(by_path[str(CORPUS / path)].values()), facts["stats"]
        assert [*array.shape] == facts["shape"]
        if "npy" in facts:
            assert_same(array, np.load(CORPUS / facts["npy"]))
        numbers = (np.abs(array) if array.dtype.kind == "c" else array).astype(np.float64)
        assert np.isnan(numbers).sum() == wanted["nan"]
        if (finite := numbers[np.isfinite(numbers)]).size:
            found = finite.min(), finite.max(), finite.mean()
            assert found == pytest.approx((wanted["min"], wanted["max"], wanted["mean"]))


@pytest.mark.parametrize("task", ["tensor", "statistics"])
def test_names_and_order_are_those_of_msprobe_compare(task):
    with (CORPUS / "expected" / "msprobe" / f"compare_{task}_step1.csv").open(encoding="utf-8-sig") as file:
        wanted = [row["NPU Name"] for row in csv.DictReader(file) if "torch." in row["NPU Dtype"]]
    assert listed(CORPUS / "msprobe" / task / "candidate" / "step1").names == wanted
