"""The table of TFLite Micro results."""

from dataclasses import replace
from functools import partial

from benchtui.model import Better, Column, Kind, Role, Table, Tier

_count = partial(Column, kind=Kind.NUMBER, exact=True)
_ticks = partial(_count, role=Role.METRIC, unit="ticks")
_bytes = partial(_count, role=Role.METRIC, unit="B", noiseless=True)

_TIME = Column(
    "time", "Time", Role.METRIC, Kind.NUMBER, "s", "ms", Better.LOWER, importance=94, aliases=("latency",)
)
_COLUMNS = (
    Column("model", "Model", Role.IDENTITY, importance=Tier.ALWAYS),
    # Ticks of different targets cannot be compared, so the target is part of what was measured.
    Column("target", "Target", Role.IDENTITY, importance=58),
    Column("arch", "Arch", Role.IDENTITY, importance=48),
    Column("optimisation", "Opt", Role.PLACE, importance=70, aliases=("optimization", "opt")),
    Column("case", "Case", Role.IDENTITY, importance=56),
    _count("iterations", "Iterations", Role.IDENTITY, importance=82),
    _count("inference", "Inference", Role.INFO, importance=50),
    _ticks("ticks", "Ticks", better=Better.LOWER, importance=95),
    _TIME,
    Column("ticks_each", "Each", Role.METRIC, Kind.NUMBER, "ticks", better=Better.LOWER, importance=52),
    _bytes("arena", "Arena", better=Better.LOWER, importance=90),
    # No direction: it changes with the arena's configured size, and `arena` already says better or worse.
    _bytes("headroom", "Headroom", importance=65),
    _bytes("persistent", "Persistent", better=Better.LOWER, importance=0, aliases=("tail",)),
    _bytes("non_persistent", "Non-persistent", better=Better.LOWER, importance=0, aliases=("head",)),
    _count("capacity", "Capacity", Role.INFO, unit="B", importance=0),
    _count("events", "Events", Role.INFO, importance=40, aliases=("layers",)),
    Column("slowest", "Slowest operator", Role.INFO, importance=44),
    _ticks("decompression", "Decompression", better=Better.LOWER, importance=30),
    _ticks("startup", "Start-up", importance=0),
    _ticks("printed_ticks", "Printed total", importance=0),
    Column("input_crc", "Input CRC", Role.INFO, importance=20),
    Column("output_crc", "Output CRC", Role.INFO, importance=35, determined_by="input_crc"),
    Column(
        "fingerprint", "Fingerprint", Role.IDENTITY, importance=10, stands_in_for=("model", "target", "arch")
    ),
    Column("model_sha1", "Model SHA1", Role.VERSION, importance=0),
    Column("core_opt", "Core opt", Role.VERSION, importance=0),
    Column("build_type", "Build type", Role.VERSION, importance=0),
    Column("compiler", "Compiler", Role.VERSION, importance=0),
    Column("git_sha", "Git SHA", Role.VERSION, importance=0, aliases=("commit",)),
)
_MERGE_KEYS = ("model", "target", "arch", "optimisation")

WITH_TIME = Table("tflm", _COLUMNS, _MERGE_KEYS, "model", shares_fate=True)
FORMAT_NAME = "tflm"
IN_TICKS = replace(WITH_TIME, columns=tuple(column for column in _COLUMNS if column is not _TIME))
