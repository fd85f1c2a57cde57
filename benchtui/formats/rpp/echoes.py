"""Which variant each attempt was. One that crashed printed no name, so it is inferred from its command."""

import os
from collections.abc import Iterator
from itertools import groupby

from benchtui.formats.rpp import commands, names, places
from benchtui.formats.rpp.cases import IMAGE, MISC, VOXEL
from benchtui.formats.rpp.commands import Command
from benchtui.formats.rpp.names import DEPTHS, LAYOUTS, Variant
from benchtui.formats.rpp.transcript import Attempt, Transcript

_MISC_DEPTHS = DEPTHS[:7]
_UNKNOWN = Variant("unknown")


def variants(transcript: Transcript, suite: str | None) -> list[Variant]:
    """One for each attempt."""
    attempts = transcript.attempts
    found = [names.parse(attempt.running.name) if attempt.running else _UNKNOWN for attempt in attempts]
    echoes = _Echoes(transcript, suite, found)
    for index, attempt in enumerate(attempts):
        if not attempt.running:
            found[index] = echoes.variant(index)
    if suite == MISC and transcript.purpose is places.Purpose.PERFORMANCE:
        return [*_with_misc_depths(attempts, found)]
    return found


def _with_misc_depths(attempts: list[Attempt], found: list[Variant]) -> Iterator[Variant]:
    """In 2025 one command is echoed for each depth, so the position among its repeats gives the depth."""
    named_with_depth = any(variant.depth for variant in found)
    for arguments, group in groupby(range(len(attempts)), lambda index: attempts[index].arguments):
        repeats = [found[index] for index in group]
        if named_with_depth or not arguments:
            yield from repeats
            continue
        command = commands.parse(arguments, MISC)
        for position, variant in enumerate(repeats):
            depth = _MISC_DEPTHS[position % len(_MISC_DEPTHS)] if len(repeats) > 1 else None
            yield variant._replace(depth=depth, source=variant.source or command.layout)


class _Echoes:
    """Infers variants from echoed commands. `found` is filled in order, so each can use the one before."""

    def __init__(self, transcript: Transcript, suite: str | None, found: list[Variant]) -> None:
        self._transcript = transcript
        self._suite = suite
        self._found = found

    def variant(self, index: int) -> Variant:
        attempt = self._transcript.attempts[index]
        # A voxel verdict names only the augmentation.
        if attempt.result_name and not (self._suite == VOXEL and attempt.arguments):
            return names.parse(attempt.result_name)
        command = self._command(index)
        if command.case is None:
            return _UNKNOWN
        augmentation = self._augmentation(index, command.case)
        source, target = command.layout, None
        if self._suite == IMAGE:
            source = self._image_layout(index)
            target = names.output_layout(augmentation, source, toggled=command.toggled)
        elif self._suite == VOXEL:
            target = source
        parameter = commands.parameter_of(augmentation, command.parameter)
        return Variant(augmentation, command.depth, source, target, parameter)

    def _command(self, index: int) -> Command:
        return commands.parse(self._transcript.attempts[index].arguments, self._suite)

    def _augmentation(self, index: int, case: int) -> str:
        """Prefers the name of a neighbour with the same case number, since cases get added and renamed."""
        for other in (index - 1, index + 1):
            known = 0 <= other < len(self._found) and self._found[other] is not _UNKNOWN
            if known and self._command(other).case == case:
                return self._found[other].augmentation
        return commands.augmentation_of(self._suite, case, self._transcript.generation)

    def _image_layout(self, index: int) -> str:
        command = self._command(index)
        if stated := places.layout_of_raw_log(os.path.basename(self._transcript.path)) or command.layout:
            return stated
        if index == 0:
            return LAYOUTS[0]
        # A case goes through the layouts in turn, and through rising arguments within each.
        before, layout_before = self._command(index - 1), self._found[index - 1].source
        if before.case != command.case or layout_before not in LAYOUTS:
            return LAYOUTS[0]
        if before.numbers < command.numbers:
            return layout_before
        return names.layout_numbered(LAYOUTS.index(layout_before) + 1) or layout_before
