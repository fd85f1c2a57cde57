"""How the bits in a file become numbers."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class NumberType:
    name: str
    bits: int
    stored: np.dtype[Any]
    """Holds one element as the file has it. Elements of less than a byte are unpacked to a byte each."""
    dtype: np.dtype[Any]
    """Holds one element decoded."""
    convert: Callable[[Array], Array] | None = None
    value_of_code: Callable[[int], float] | None = None

    @cached_property
    def code_table(self) -> Array | None:
        if self.value_of_code is not None:
            table = np.array([self.value_of_code(code) for code in range(1 << self.bits)], self.dtype)
        elif self.bits == 16 and self.dtype.kind == "f":
            codes = np.arange(1 << 16, dtype=np.uint16)
            table = self.convert(codes) if self.convert else codes.view(self.dtype)
            # A signalling NaN would raise a warning in every cast of the table.
            table[np.isnan(table)] = np.nan
        else:
            return None
        table.flags.writeable = False
        return table

    def bytes_for(self, count: int) -> int:
        return (count * self.bits + 7) // 8

    def unpack(self, packed: Array) -> Array:
        """Bits come highest first, and nibbles lowest first."""
        if self.bits == 1:
            return np.unpackbits(packed)
        return np.stack((packed & 0xF, packed >> 4), axis=-1).reshape(-1)

    def codes(self, stored: Array) -> Array:
        return _native(stored).view(f"u{self.stored.itemsize}")

    def decode(self, stored: Array) -> Array:
        flat = _native(stored).reshape(-1)
        if self.convert is not None:
            flat = self.convert(flat)
        elif self.value_of_code is not None and self.code_table is not None:
            flat = self.code_table[flat]
        return flat.reshape(stored.shape)


def _native(array: Array) -> Array:
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _bfloat16(codes: Array) -> Array:
    wide = codes.astype(np.uint32)
    wide <<= 16
    return wide.view(np.float32)


def _complex32(pairs: Array) -> Array:
    return np.ascontiguousarray(pairs).view(np.float16).astype(np.float32).view(np.complex64)


def _int4(nibbles: Array) -> Array:
    return (nibbles ^ 8).view(np.int8) - 8


def _small_float(
    code: int, *, exponent_bits: int, mantissa_bits: int, bias: int, special: dict[int, float]
) -> float:
    if code in special:
        return special[code]
    sign, rest = divmod(code, 1 << (exponent_bits + mantissa_bits))
    exponent, mantissa = divmod(rest, 1 << mantissa_bits)
    magnitude = math.ldexp(bool(exponent) + mantissa / (1 << mantissa_bits), max(exponent, 1) - bias)
    return -magnitude if sign else magnitude


def _e8m0(code: int) -> float:
    return math.nan if code == 0xFF else math.ldexp(1, code - 127)


_HIFLOAT8_SPECIAL = {0x00: 0.0, 0x80: math.nan, 0x6F: math.inf, 0xEF: -math.inf}
# The prefix, and the number of exponent bits that follow the exponent's sign.
_HIFLOAT8_PREFIXES = {"11": 3, "10": 2, "01": 1, "001": 0}


def _hifloat8(code: int) -> float:
    if code in _HIFLOAT8_SPECIAL:
        return _HIFLOAT8_SPECIAL[code]
    sign, bits = -1 if code & 0x80 else 1, f"{code & 0x7F:07b}"
    for prefix, width in _HIFLOAT8_PREFIXES.items():
        if bits.startswith(prefix):
            rest = bits.removeprefix(prefix)
            exponent, mantissa = int("1" + rest[1 : 1 + width], 2), rest[1 + width :]
            fraction = int(mantissa, 2) / (1 << len(mantissa))
            return sign * math.ldexp(1 + fraction, -exponent if rest[0] == "1" else exponent)
    mantissa_value = int(bits[4:], 2)
    if bits.startswith("0001"):
        return sign * (1 + mantissa_value / 8)
    return sign * math.ldexp(1, mantissa_value - 23)  # The subnormals are powers of two.


def _plain(name: str, like: str = "") -> NumberType:
    dtype = np.dtype(like or name)
    return NumberType(name, dtype.itemsize * 8, dtype.newbyteorder("<"), dtype)


def _converted(name: str, bits: int, dtype: str, convert: Callable[[Array], Array] | None) -> NumberType:
    return NumberType(name, bits, np.dtype(f"<u{max(bits // 8, 1)}"), np.dtype(dtype), convert)


def _tabled(name: str, bits: int, value_of_code: Callable[[int], float]) -> NumberType:
    return NumberType(name, bits, np.dtype(np.uint8), np.dtype(np.float32), value_of_code=value_of_code)


def _float(name: str, *, exponent: int, mantissa: int, bias: int, special: dict[int, float]) -> NumberType:
    """A minifloat with a sign bit and these bit widths. `special` maps the codes of NaN and infinity."""
    value_of_code = partial(
        _small_float, exponent_bits=exponent, mantissa_bits=mantissa, bias=bias, special=special
    )
    return _tabled(name, 1 + exponent + mantissa, value_of_code)


_E5M2_SPECIAL = {0x7C: math.inf, 0xFC: -math.inf} | dict.fromkeys(
    (0x7D, 0x7E, 0x7F, 0xFD, 0xFE, 0xFF), math.nan
)

NUMBER_TYPES: dict[str, NumberType] = {
    number.name: number
    for number in (
        *(_plain(f"{kind}{bits}") for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
        *(_plain(name) for name in ("float16", "float32", "float64", "complex64", "complex128")),
        *(_plain(f"q{name}", name) for name in ("int8", "int16", "int32", "uint8", "uint16")),
        _plain("resource", "int64"),
        _plain("undefined", "int8"),
        _converted("bool", 8, "bool", lambda stored: stored != 0),
        _converted("bfloat16", 16, "float32", _bfloat16),
        _converted("complex32", 32, "complex64", _complex32),
        _converted("int4", 4, "int8", _int4),
        _converted("uint4", 4, "uint8", None),
        _converted("uint1", 1, "uint8", None),
        _float("float8_e4m3fn", exponent=4, mantissa=3, bias=7, special={0x7F: math.nan, 0xFF: math.nan}),
        _float("float8_e4m3fnuz", exponent=4, mantissa=3, bias=8, special={0x80: math.nan}),
        _float("float8_e5m2", exponent=5, mantissa=2, bias=15, special=_E5M2_SPECIAL),
        _float("float8_e5m2fnuz", exponent=5, mantissa=2, bias=16, special={0x80: math.nan}),
        _tabled("float8_e8m0", 8, _e8m0),
        _tabled("hifloat8", 8, _hifloat8),
        _float("float4_e2m1", exponent=2, mantissa=1, bias=1, special={}),
        _float("float4_e1m2", exponent=1, mantissa=2, bias=1, special={}),
    )
}
BYTE = NUMBER_TYPES["uint8"]


@cache
def big_endian(number: NumberType) -> NumberType:
    return replace(number, stored=number.stored.newbyteorder(">"))
