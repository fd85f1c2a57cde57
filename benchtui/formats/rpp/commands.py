"""Which variant each attempt was. One that crashed printed no name, so its echoed command must tell."""

import os
import re
from collections.abc import Iterator
from itertools import groupby

from benchtui.formats.rpp import names, places
from benchtui.formats.rpp.cases import AUDIO, IMAGE, MISC, VOXEL, Generation, case_numbered
from benchtui.formats.rpp.names import DEPTHS, LAYOUTS, Variant
from benchtui.formats.rpp.transcript import Attempt, Transcript

_VALUE_NAMES = {
    "interpolationType": ("NearestNeighbor", "Bilinear", "Bicubic", "Lanczos", "Triangular", "Gaussian"),
    "noiseType": ("SaltAndPepper", "Gaussian", "Shot"),
}
_PARAMETERS = {
    **dict.fromkeys(("resize", "rotate", "warp_affine", "warp_perspective", "remap"), "interpolationType"),
    **dict.fromkeys(("box_filter", "gaussian_filter", "median_filter"), "kernelSize"),
    **dict.fromkeys(("erode", "dilate", "emboss"), "kernelSize"),
    **dict.fromkeys(("channel_permute", "transpose"), "permOrder"),
    **dict.fromkeys(("normalize", "concat"), "axisMask"),
    "noise": "noiseType",
}
_CASE_POSITION: dict[str | None, int] = {IMAGE: 2, VOXEL: 1, AUDIO: 0, MISC: 0}
_MISC_DEPTHS = DEPTHS[:7]
_NUMBER = re.compile(r"(?<!\S)[0-9]{1,9}(?!\S)")
_UNKNOWN = Variant("unknown")


def parameter_text(name: str, value: int) -> str:
    values = _VALUE_NAMES.get(name, ())
    return f"{name}{values[value] if value < len(values) else value}"


def augmentation_of(suite: str | None, number: int, generation: Generation | None) -> str:
    case = case_numbered(suite, number)
    if case and case.augmentation == "channel_permute" and generation is Generation.ROCM_6_3:
        return "swap_channels"
    return case.augmentation if case else f"case{number}"


def case_number(attempt: Attempt, suite: str | None) -> int | None:
    numbers, position = _numbers(attempt), _CASE_POSITION.get(suite)
    return numbers[position] if position is not None and position < len(numbers) else None


def variants(transcript: Transcript, suite: str | None) -> list[Variant]:
    """One for each attempt."""
    attempts = transcript.attempts
    found = [names.parse(a.running.name) if a.running else _UNKNOWN for a in attempts]
    if nameless := [index for index, attempt in enumerate(attempts) if not attempt.running]:
        echoes = _Echoes(transcript, suite, found)
        for index in nameless:
            found[index] = echoes.variant(index)
    if suite == MISC and transcript.purpose is places.Purpose.PERFORMANCE:
        return [*_with_misc_depths(attempts, found)]
    return found


def _numbers(attempt: Attempt) -> list[int]:
    return [*map(int, _NUMBER.findall(attempt.arguments or ""))]


def _at(choices: tuple[str, ...], index: int) -> str | None:
    return choices[index] if index < len(choices) else None


def _with_misc_depths(attempts: list[Attempt], found: list[Variant]) -> Iterator[Variant]:
    """In 2025 one command is echoed for each depth, and only its place among its twins says which."""
    named_with_depth = any(variant.depth for variant in found)
    for arguments, group in groupby(zip(attempts, found, strict=True), lambda pair: pair[0].arguments):
        twins = [*group]
        for position, (attempt, variant) in enumerate(twins):
            if arguments and not named_with_depth:
                numbers = _numbers(attempt)
                depth = _MISC_DEPTHS[position % len(_MISC_DEPTHS)] if len(twins) > 1 else None
                dimensions = variant.source or (f"{numbers[3]}d" if len(numbers) > 3 else None)
                variant = variant._replace(depth=depth, source=dimensions)
            yield variant


class _Echoes:
    def __init__(self, transcript: Transcript, suite: str | None, found: list[Variant]) -> None:
        self._transcript = transcript
        self._attempts = transcript.attempts
        self._suite = suite
        self._found = found

    def variant(self, index: int) -> Variant:
        attempt = self._attempts[index]
        if attempt.judged_as and not (self._suite == VOXEL and attempt.arguments):
            return names.parse(attempt.judged_as)
        case, numbers = case_number(attempt, self._suite), _numbers(attempt)
        if case is None:
            return _UNKNOWN
        augmentation = self._augmentation(index, case)
        if self._suite == IMAGE:
            layout = self._image_layout(index, numbers)
            target = names.output_layout(augmentation, layout, toggled=numbers[1] == 1)
            parameter = _parameter(augmentation, numbers[3]) if len(numbers) > 4 else None
            return Variant(augmentation, _at(DEPTHS, numbers[0]), layout, target, parameter)
        if self._suite == VOXEL:
            depth = _at(DEPTHS, numbers[6]) if len(numbers) > 6 else None
            return Variant(augmentation, depth, _at(LAYOUTS, numbers[0]), _at(LAYOUTS, numbers[0]))
        if self._suite == MISC and len(numbers) > 3:
            parameter = _parameter(augmentation, numbers[-1]) if len(numbers) > 6 else None
            return Variant(augmentation, None, f"{numbers[3]}d", None, parameter)
        return Variant(augmentation)

    def _augmentation(self, index: int, case: int) -> str:
        """A neighbour of the same case knows best, since cases are added and renamed."""
        for other in (index - 1, index + 1):
            known = 0 <= other < len(self._found) and self._found[other] is not _UNKNOWN
            if known and case_number(self._attempts[other], self._suite) == case:
                return self._found[other].augmentation
        return augmentation_of(self._suite, case, self._transcript.generation)

    def _image_layout(self, index: int, numbers: list[int]) -> str:
        layout = places.layout_of_raw_log(os.path.basename(self._transcript.path))
        if layout := layout or (_at(LAYOUTS, numbers[6]) if len(numbers) > 7 else None):
            return layout
        # A case goes through the layouts in turn, and through rising arguments within each.
        before = _numbers(self._attempts[index - 1]) if index else []
        earlier = self._found[index - 1].source
        if before[2:3] != numbers[2:3] or earlier not in LAYOUTS:
            return LAYOUTS[0]
        return earlier if before < numbers else _at(LAYOUTS, LAYOUTS.index(earlier) + 1) or earlier


def _parameter(augmentation: str, value: int) -> str | None:
    name = _PARAMETERS.get(augmentation)
    return parameter_text(name, value) if name else None
