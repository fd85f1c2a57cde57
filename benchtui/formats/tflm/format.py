"""Recognises TFLite Micro logs."""

import re

from benchtui.formats.base import File, Format, Options, Reader
from benchtui.formats.tflm.columns import FORMAT_NAME, IN_TICKS, WITH_TIME

_SIGNATURES = (
    "Configured arena size = ",
    '"Unique Tag","Total ticks',
    '"Event","Tag","Ticks"',
    "[RecordingMicroAllocator] ",
    " ]]: Arena",
    " ]]: Allocations",
    "CONV_2D took ",
    "FULLY_CONNECTED took ",
    "Didn't find op for builtin opcode '",
    "Failed to get registration from op code ",
    "Arena size is too small for all buffers",
    "Arena size is too small for activation buffers",
    "AllocateTensors() failed",
    "AllocateTensors failed",
    " bytes) is too small for the model (",
    "MicroProfiler errored out",
    "Model interpreter invocation failed",
    ") failed to prepare with status ",
    ") failed to invoke with status ",
)
_SIGNATURE_PAIRS = ((" ticks (", " took "), (", missing: ", ". Requested: "))
_DOCUMENT = re.compile(r'\s*(?:(?:\[\s*)?\{\s*"|<\?xml)')


class Tflm(Format):
    name = FORMAT_NAME
    looks_for = "TFLite Micro benchmark output and serial captures, under any name"
    run_labels = ("model", "target")
    retried_by = ("model",)
    repeats_its_checks = False
    matrix = ("model", "target")
    phrases = (*_SIGNATURES, *(phrase for pair in _SIGNATURE_PAIRS for phrase in pair))

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.tables = (WITH_TIME if options.tick_rate else IN_TICKS,)

    def claim(self, file: File) -> Reader | None:
        # JSON and XML may quote a log, but are not logs.
        if not file.head or _DOCUMENT.match(file.head):
            return None
        has_signature = file.mentions(*_SIGNATURES) or any(
            all(map(file.mentions, pair)) for pair in _SIGNATURE_PAIRS
        )
        if not has_signature:
            return None
        from benchtui.formats.tflm.capture import CaptureReader

        return CaptureReader(self.options)
