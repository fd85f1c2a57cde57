"""Synthetic `.pt` and `.safetensors` files, written without their libraries."""

import io
import json
import pickle
import pickletools
import struct
import zipfile


def literal(value):
    return pickletools.optimize(pickle.dumps(value, 2))[2:-1]


def pickled_tensor(shape, strides, offset=0, storage="FloatStorage", dtype=None):
    module = "torch.storage" if dtype else "torch"
    persistent = b"(" + literal("storage") + f"c{module}\n{storage}\n".encode()
    persistent += literal("0") + literal("cpu") + literal(0) + b"tQ"
    arguments = persistent + b"".join(map(literal, (offset, shape, strides, False)))
    arguments += b"ccollections\nOrderedDict\n)R" + (f"ctorch\n{dtype}\n".encode() if dtype else b"")
    return f"ctorch._utils\n_rebuild_tensor_v{3 if dtype else 2}\n(".encode() + arguments + b"tR"


def pickled_call(name, *arguments):
    module, _, function = name.rpartition(".")
    return f"c{module}\n{function}\n(".encode() + b"".join(arguments) + b"tR"


def pickled_dict(**entries):
    return b"}(" + b"".join(literal(key) + value for key, value in entries.items()) + b"u"


def zipped(members, method=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def pt(body, storage=b"", order="little"):
    return zipped({"a/data.pkl": b"\x80\2" + body + b".", "a/byteorder": order, "a/data/0": storage})


def pt_of(array):
    return pt(pickled_tensor(array.shape, tuple(step // 4 for step in array.strides)), array.tobytes())


def safetensors(header, data):
    encoded = json.dumps(header).encode()
    return struct.pack("<Q", len(encoded)) + encoded + data
