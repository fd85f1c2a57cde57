"""What the numbers on a driver's command line mean."""

import re
from functools import lru_cache
from typing import NamedTuple

from benchtui.formats.rpp.cases import AUDIO, IMAGE, MISC, VOXEL, Generation, case_numbered
from benchtui.formats.rpp.names import CACHED_NAMES, depth_numbered, layout_numbered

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
_NUMBER = re.compile(r"(?<!\S)[0-9]{1,9}(?!\S)")


class Command(NamedTuple):
    """A field is None if the command does not give it."""

    numbers: tuple[int, ...]
    case: int | None = None
    depth: str | None = None
    layout: str | None = None
    """In the misc suite, the number of dimensions, such as `3d`."""
    toggled: bool = False
    parameter: int | None = None


@lru_cache(CACHED_NAMES)
def parse(arguments: str | None, suite: str | None) -> Command:
    """The order of the arguments depends on the suite, and the last ones may be absent."""
    numbers = tuple(map(int, _NUMBER.findall(arguments or "")))
    at = dict(enumerate(numbers)).get
    if suite == IMAGE:
        # Its last number is never the parameter or the layout.
        at_inner = dict(enumerate(numbers[:-1])).get
        return Command(
            numbers,
            depth=depth_numbered(at(0)),
            toggled=at(1) == 1,
            case=at(2),
            parameter=at_inner(3),
            layout=layout_numbered(at_inner(6)),
        )
    if suite == VOXEL:
        return Command(numbers, layout=layout_numbered(at(0)), case=at(1), depth=depth_numbered(at(6)))
    if suite == MISC:
        dimensions = None if at(3) is None else f"{at(3)}d"
        parameter = numbers[-1] if len(numbers) > 6 else None
        return Command(numbers, case=at(0), layout=dimensions, parameter=parameter)
    return Command(numbers, case=at(0) if suite == AUDIO else None)


def parameter_of(augmentation: str, value: int | None) -> str | None:
    name = _PARAMETERS.get(augmentation)
    return parameter_text(name, value) if name and value is not None else None


def parameter_text(name: str, value: int) -> str:
    values = _VALUE_NAMES.get(name, ())
    return f"{name}{values[value] if value < len(values) else value}"


def augmentation_of(suite: str | None, number: int, generation: Generation | None) -> str:
    case = case_numbered(suite, number)
    if case and case.augmentation == "channel_permute" and generation is Generation.ROCM_6_3:
        return "swap_channels"
    return case.augmentation if case else f"case{number}"
