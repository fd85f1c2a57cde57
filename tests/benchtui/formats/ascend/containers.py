"""Synthetic dumps in the containers that the demo does not write, and with headers that lie."""

import struct

import numpy as np

from benchtui.formats.ascend.schema import message_class

TIME = 1_700_000_000_000_000
ARRAY = np.arange(12, dtype=np.float32).reshape(3, 4)


def tensor(dims=ARRAY.shape, **fields):
    shape = message_class("Shape")(dim=dims).SerializeToString()
    return {"data_type": 1, "format": 2, "shape": shape, "size": ARRAY.nbytes} | fields


def message(**fields):
    return message_class("DumpData")(version=b"2.0", **fields).SerializeToString()


def big(payload=b"", **fields):
    header = message(**fields)
    return struct.pack("<Q", len(header)) + header + payload


def legacy():
    return message(
        output=[tensor(size=0, data=(ARRAY + 1).tobytes())], input=[tensor(size=0, data=ARRAY.tobytes())]
    )


def nano():
    def tagged(tag, value):
        return struct.pack("<II", tag, len(value)) + value

    shape = tagged(0, struct.pack("<2Q", *ARRAY.shape))
    named = shape + tagged(2, b"before")
    inputs = struct.pack("<I3i3QI", 1, 0, 2, 0, 0, 0, ARRAY.nbytes, len(shape)) + shape
    outputs = struct.pack("<I6i3QI", 1, 3, 2, 0, 1, 0, 2, 0, 0, ARRAY.nbytes, len(named)) + named
    header = b"ZZZZ" + bytes(4) + tagged(4, inputs) + tagged(5, outputs)
    return struct.pack("<Q", len(header)) + header + ARRAY.tobytes() + (ARRAY + 1).astype(np.int32).tobytes()


def two_tensors():
    return big(ARRAY.tobytes() + (ARRAY + 1).tobytes(), input=[tensor()], output=[tensor()])
