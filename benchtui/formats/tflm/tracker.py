"""Opens and closes the boots of one log, and the inferences in them."""

import copy
from dataclasses import replace
from typing import Self

from benchtui.formats.tflm import failures, inferences
from benchtui.formats.tflm.boot import Boot, Program
from benchtui.formats.tflm.build import parse_build
from benchtui.formats.tflm.inferences import Inference

PART_INFERENCES = 500
"""A longer boot is cut into parts, since each appended line rebuilds the part that it is in."""
MAX_LISTED = 64
"""Bounds the lists of which a real boot has a handful: errors, CRCs, allocations."""


class BootTracker:
    """The state behind `BootSplitter`, which decides at which lines a boot or an inference starts."""

    def __init__(self) -> None:
        self.boot: Boot | None = None
        self.closed: list[Boot] = []
        """Boots that changed and are over. The caller empties it."""
        self._number = 0
        """Of the line being read."""
        self._unnamed_boots: tuple[Boot, ...] = ()
        """Boots that were reset before they named their model. They wait for the next build block."""
        self._build_lines: list[str] | None = None
        """None outside a build block."""
        self._in_summary = False
        self._summarised = False
        """The open summary's rows go to the last inference."""

    def fork(self) -> Self:
        """A copy that can be fed or finished without changing this one."""
        other = copy.copy(self)
        other.boot = self.boot.copy() if self.boot else None
        other.closed, other._unnamed_boots = [], ()
        other._build_lines = copy.copy(self._build_lines)
        return other

    def finish(self) -> None:
        """Completes the open boot from the lines so far."""
        if self.boot is not None:
            if self._build_lines is not None:
                self.boot.build, self._build_lines = parse_build(tuple(self._build_lines)), None
            inferences.settle(self.boot.inferences)

    @property
    def _last_inference(self) -> Inference | None:
        return self.boot.last_inference if self.boot else None

    def _start(self, program: Program) -> Boot:
        old = self.boot
        if old is not None:
            cut_early = self._build_lines is not None or (old.started_late and not old.errors)
            self.finish()
            self.closed.append(old)
            waits = cut_early and program is Program.GENERIC
            self._unnamed_boots = (*self._unnamed_boots[-MAX_LISTED:], old) if waits else ()
        self._in_summary = self._summarised = False
        self.boot = Boot(self._number, old.sequence + 1 if old else 1, program, self._number)
        if old is not None:
            crashed = any(failures.is_crash(error.text) for error in old.errors)
            self.boot.follows_crash = crashed or (old.follows_crash and not old.ended)
        return self.boot

    def _touch(self, boot: Boot) -> Boot:
        """Assigns the current line to the boot. That also ends its build block."""
        boot.last_line = self._number
        if self._build_lines is not None:
            self.finish()
            model = boot.build.facts.get("model_name")
            for cut in self._unnamed_boots:
                if cut.build.facts.get("model_name", model) == model:
                    self.closed.append(replace(cut, next_build=boot.build))
            self._unnamed_boots = ()
        return boot

    def _open_boot(self) -> Boot:
        """The boot that a measurement belongs to."""
        boot = self.boot
        if boot is None or boot.is_over or boot.table:
            return self._start(Program.APPLICATION)
        return self._touch(boot)

    def _new_inference(self, boot: Boot, views: int = 0) -> Inference:
        inferences.settle(boot.inferences)
        if len(boot.inferences) > PART_INFERENCES:
            self._close_part(boot)
        self._in_summary = self._summarised = False
        boot.inferences.append(inference := Inference(self._number, views))
        return inference

    def _close_part(self, boot: Boot) -> None:
        # The last inference moves to the new part, since the next one is compared with it.
        *kept, moved = boot.inferences
        self.closed.append(replace(boot, inferences=kept, continued=True))
        boot.line, boot.sequence, boot.inferences = moved.line, boot.sequence + 1, [moved]
        boot.earlier_inferences += len(kept)
        boot.inferences_before_arena = min(boot.inferences_before_arena, 1)
