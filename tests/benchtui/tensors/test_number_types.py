import csv

import ml_dtypes
import numpy as np
import pytest

from benchtui.tensors.storage.number_types import NUMBER_TYPES
from tests.benchtui.tensors.listing import CORPUS, assert_same, needs_corpus

ORACLES = {
    "float16": np.float16,
    "bfloat16": ml_dtypes.bfloat16,
    "float8_e4m3fn": ml_dtypes.float8_e4m3fn,
    "float8_e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "float8_e5m2": ml_dtypes.float8_e5m2,
    "float8_e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
    "float8_e8m0": ml_dtypes.float8_e8m0fnu,
    "float4_e2m1": ml_dtypes.float4_e2m1fn,
    "int4": ml_dtypes.int4,
}


@pytest.mark.parametrize("name", ORACLES)
def test_every_code_agrees_with_ml_dtypes(name):
    number = NUMBER_TYPES[name]
    codes = np.arange(1 << number.bits).astype(f"u{number.stored.itemsize}")
    with np.errstate(invalid="ignore"):
        wanted = codes.view(ORACLES[name]).astype(np.float32)
        assert_same(number.decode(codes.view(number.stored)), wanted)
        if name != "int4":
            assert_same(number.code_table, wanted)


def test_hifloat8_landmarks():
    table = NUMBER_TYPES["hifloat8"].code_table
    assert_same(table[[0x00, 0x01, 0x08, 0x10, 0x18, 0x6E]], [0, 2**-22, 1, 2, 0.5, 32768])
    assert_same(table[[0x6F, 0xEF, 0x80, 0x88]], [np.inf, -np.inf, np.nan, -1])


def test_wide_and_whole_types_have_no_table():
    assert all(NUMBER_TYPES[name].code_table is None for name in ("float32", "int16", "bool", "complex32"))


@needs_corpus
@pytest.mark.parametrize("name", ["hifloat8", "float8_e4m3fn", "float8_e5m2", "float8_e8m0"])
def test_the_codes_of_the_corpus(name):
    rows = csv.DictReader((CORPUS / "expected" / "float8_codes.csv").read_text().splitlines())
    assert_same(NUMBER_TYPES[name].code_table, [float(row[name]) for row in rows])
