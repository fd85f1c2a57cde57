"""The augmentations of each suite, as the test suite numbers and groups them."""

from collections.abc import Iterable
from enum import IntEnum
from functools import cache
from typing import NamedTuple

IMAGE, VOXEL, AUDIO, MISC = SUITES = "image", "voxel", "audio", "misc"
HOST, HIP = BACKENDS = "HOST", "HIP"


class Generation(IntEnum):
    ROCM_6_3 = 0
    OF_2025 = 1
    OF_2026 = 2

    @property
    def title(self) -> str:
        return ("ROCm 6.3", "2025", "2026")[self]


class Case(NamedTuple):
    number: int
    augmentation: str
    group: str | None
    since: Generation


FALLBACK_GROUP = "miscellaneous"

# By suite and group: what ROCm 6.3 has, what 2025 adds, and what 2026 adds.
_ADDITIONS: dict[tuple[str, str | None], tuple[str, ...]] = {
    (IMAGE, "color_augmentations"): (
        "0:brightness 1:gamma_correction 2:blend 4:contrast 13:exposure 31:color_cast 34:lut 36:color_twist"
        " 45:color_temperature 81:color_jitter",
        "",
        "42:hue 43:saturation 102:histogram_equalize",
    ),
    (IMAGE, "effects_augmentations"): (
        "5:pixelate 6:jitter 8:noise 29:water 30:non_linear_blend 32:erase 35:glitch 46:vignette 82:ricap"
        " 83:gridmask 84:spatter",
        "10:fog 11:rain",
        "7:snow 94:posterize 100:coarse_dropout",
    ),
    (IMAGE, "geometric_augmentations"): (
        "20:flip 21:resize 23:rotate 24:warp_affine 26:lens_correction 33:crop_and_patch 37:crop"
        " 38:crop_mirror_normalize 39:resize_crop_mirror 63:phase 79:remap 80:resize_mirror_normalize"
        " 92:slice",
        "28:warp_perspective 93:jpeg_compression_distortion",
        "25:fisheye",
    ),
    (IMAGE, "filter_augmentations"): (
        "49:box_filter 54:gaussian_filter",
        "",
        "50:sobel_filter 51:median_filter 101:emboss",
    ),
    (IMAGE, "morphological_operations"): ("", "40:erode 41:dilate"),
    (IMAGE, "arithmetic_operations"): ("61:magnitude",),
    (IMAGE, "logical_operations"): ("65:bitwise_and 68:bitwise_or", "66:bitwise_not 67:bitwise_xor"),
    (IMAGE, "data_exchange_operations"): (
        "70:copy 85:channel_permute 86:color_to_greyscale",
        "",
        "103:yuv_to_rgb",
    ),
    (IMAGE, "statistical_operations"): (
        "87:tensor_sum 88:tensor_min 89:tensor_max 90:tensor_mean 91:tensor_stddev",
        "15:threshold",
    ),
    (IMAGE, FALLBACK_GROUP): (
        "",
        "",
        "95:solarize 96:channel_dropout 97:cutout_dropout 98:grid_dropout 99:random_erase"
        " 104:yuv_to_rgb_cubic_v 105:yuv_to_rgb_linear_v",
    ),
    (VOXEL, "arithmetic_operations"): (
        "0:fused_multiply_add_scalar 2:add_scalar 3:subtract_scalar 5:multiply_scalar",
    ),
    (VOXEL, "geometric_augmentations"): ("1:slice 4:flip_voxel",),
    (VOXEL, "effects_augmentations"): ("6:gaussian_noise_voxel",),
    (AUDIO, None): (
        "0:non_silent_region_detection 1:to_decibels 2:pre_emphasis_filter 3:down_mixing 4:spectrogram"
        " 5:slice 6:resample 7:mel_filter_bank",
        "",
        "8:audio_tensor_add_tensor 9:audio_tensor_mul_scalar",
    ),
    (MISC, None): (
        "0:transpose 1:normalize 2:log",
        "3:concat 4:log1p",
        "5:tensor_and_tensor 6:tensor_or_tensor 7:tensor_xor_tensor 8:tensor_add_tensor"
        " 9:tensor_subtract_tensor 10:tensor_multiply_tensor 11:tensor_divide_tensor",
    ),
}
_OTHER_NAMES = {"swap_channels": "channel_permute", "coarse": "coarse_dropout"}

# The cases that one backend supports from a later generation than the other, or never (None).
_BACKEND_SINCE: dict[tuple[str, str], dict[int, Generation | None]] = {
    (IMAGE, HOST): {
        **dict.fromkeys((24, 49, 54), Generation.OF_2025),
        **dict.fromkeys((40, 41), Generation.OF_2026),
        **dict.fromkeys((103, 104, 105)),
    },
    (IMAGE, HIP): {**dict.fromkeys((24, 49), Generation.OF_2025), 81: None},
    (AUDIO, HIP): dict.fromkeys((4, 5, 7), Generation.OF_2025),
}

RANDOM = frozenset(
    {"jitter", "noise", "warp_affine", "gaussian_filter", "spatter", "fog", "rain", "warp_perspective"}
    | {"gaussian_noise_voxel"}
)
"""The suite runs these, and never compares their output."""


def _cases_of(suite: str) -> dict[int, Case]:
    cases = (
        Case(int(number), augmentation, group, Generation(generation))
        for (owner, group), additions in _ADDITIONS.items()
        if owner == suite
        for generation, added in enumerate(additions)
        for number, _, augmentation in (entry.partition(":") for entry in added.split())
    )
    return {case.number: case for case in sorted(cases)}


_BY_NUMBER: dict[str | None, dict[int, Case]] = {suite: _cases_of(suite) for suite in SUITES}
_BY_NAME = {
    (suite, case.augmentation): case for suite, cases in _BY_NUMBER.items() for case in cases.values()
}


def case_named(suite: str | None, augmentation: str) -> Case | None:
    return _BY_NAME.get((suite, _OTHER_NAMES.get(augmentation, augmentation)))


def case_numbered(suite: str | None, number: int) -> Case | None:
    return _BY_NUMBER.get(suite, {}).get(number)


def introduction(suite: str | None, augmentations: Iterable[str]) -> Generation:
    """The first generation to have all of these."""
    cases = (case_named(suite, augmentation) for augmentation in augmentations)
    return max((case.since for case in cases if case), default=Generation.ROCM_6_3)


@cache
def existing_cases(suite: str, backend: str | None, generation: Generation) -> tuple[Case, ...]:
    """If the backend is unknown, the cases of both."""
    overrides = _BACKEND_SINCE.get((suite, backend or ""), {})
    return tuple(
        case
        for case in _BY_NUMBER[suite].values()
        if (since := overrides.get(case.number, case.since)) is not None and since <= generation
    )
