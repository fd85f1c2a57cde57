"""The status and verdict of a boot. Most programs print no end marker, so passing needs evidence."""

from typing import NamedTuple

from benchtui.formats.tflm import failures
from benchtui.formats.tflm.boot import Boot, Program
from benchtui.model import Status, Verdict


class BootEnding(NamedTuple):
    status: Status
    verdict: Verdict
    message: str
    line: int

    @property
    def trouble(self) -> str | None:
        """Why it failed or is unfinished."""
        return None if self.status in (Status.FINISHED, Status.ENDED) else self.message


def ending_of(boot: Boot) -> BootEnding:
    if boot.errors:
        cause = failures.cause(boot.errors, boot.capacity)
        crashed = any(error.line == cause.line and failures.is_crash(error.text) for error in boot.errors)
        return BootEnding(
            Status.FAILED, Verdict.CRASHED if crashed else Verdict.FAILED, cause.text, cause.line
        )
    if boot.continued:
        return BootEnding(Status.FINISHED, Verdict.UNCHECKED, "", boot.line)
    if reason := _why_unfinished(boot):
        return BootEnding(Status.INCOMPLETE, Verdict.UNCHECKED, reason, boot.last_line)
    if _reached_end(boot):
        return BootEnding(Status.FINISHED, Verdict.PASSED, "", boot.line)
    return BootEnding(
        Status.ENDED, Verdict.UNCHECKED, "no error, but nothing marks the end of this run", boot.line
    )


def _why_unfinished(boot: Boot) -> str | None:
    if boot.started_late:
        first = next((inference for inference in boot.inferences if inference.tags), None)
        if first is not None and not first.adds_up:
            return "the capture began in the middle of this run"
    if _reached_end(boot):
        return None
    if boot.program is Program.GENERIC:
        return "no memory tables and no error: the benchmark has not reached its end"
    if boot.program is Program.PERSON_DETECTION:
        return "no NoPersonDataIterations(10) total: the benchmark has not reached its end"
    last = boot.last_inference
    if boot.program is Program.KEYWORD and (last is None or (last.tags and not last.adds_up)):
        return "the benchmark has not finished its first inference"
    return None


def _reached_end(boot: Boot) -> bool:
    """The keyword benchmark's total is its last measurement, though its memory figures may still follow."""
    last = boot.last_inference
    return boot.ended or (boot.program is Program.KEYWORD and last is not None and last.iterations > 1)
