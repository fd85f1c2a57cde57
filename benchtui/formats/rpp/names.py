"""Parses variant names, and formats them as each kind of file does."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from benchtui.formats.rpp.cases import AUDIO, FALLBACK_GROUP, IMAGE, MISC, VOXEL, Generation, case_named
from benchtui.model import Label
from benchtui.text import joined

DEPTHS = (
    *("u8", "f16", "f32", "u8_f16", "u8_f32", "i8", "u8_i8"),
    *("i16", "u16", "i32", "u32", "i8_f32", "i16_f32", "u16_f32", "u32_f32", "i32_f32"),
)
LAYOUTS = ("PKD3", "PLN3", "PLN1")
SINGLE_IMAGE = "SingleImage"
"""The API of the single-image driver, whose names say `Tensor` too."""
CACHED_NAMES = 16_384
"""More than the variants of all suites and backends together."""

_TYPE = r"(?:[ui](?:8|16|32|64)|b?f(?:16|32|64))"
_DEPTH = rf"(?P<depth>{_TYPE}(?:_{_TYPE})?)"
_LAYOUT = r"P(?:KD|LN)\d"
_WITH_LAYOUT = re.compile(
    rf"(?P<augmentation>.+?)(?:_{_DEPTH})?_(?P<api>Tensor|BatchPD)(?:_(?P<backend>HOST|HIP))?"
    rf"(?:_(?P<source>{_LAYOUT})(?:_to_?(?P<target>{_LAYOUT}))?)?(?:_(?P<parameter>.*))?"
)
# The list of variants that did not run puts the depth first, and may append the dimensions with no `_`.
_WITH_DIMENSIONS = re.compile(
    rf"(?P<augmentation>.+?)(?=_\dd|_{_TYPE})(?:_(?P<dimensions>\dd))?(?:_{_DEPTH})?"
    r"(?:_?(?P<late_dimensions>\dd))?(?:_(?P<parameter>.*))?"
)
_WITH_PARAMETER = re.compile(r"(?P<augmentation>.+?)(?:_(?P<parameter>[a-z]+[A-Z].*|broadcast_.*))?")
_REDUCTIONS = frozenset({"tensor_sum", "tensor_min", "tensor_max", "tensor_mean", "tensor_stddev"})
_NAMED_WITHOUT_DIMENSIONS = frozenset({"log", "log1p"})
_USUAL_DIMENSIONS = "2d"
_RGB_TO_BGR = "permOrder5"


class Variant(NamedTuple):
    augmentation: str
    depth: str | None = None
    source: str | None = None
    """The input layout. In the misc suite, the number of dimensions, such as `3d`."""
    target: str | None = None
    parameter: str | None = None
    api: str = "Tensor"
    backend: str | None = None

    @property
    def operands(self) -> tuple[str | None, ...]:
        return self.depth, self.source, self.target

    @property
    def layout(self) -> str | None:
        return self.source if self.target in (None, self.source) else f"{self.source}→{self.target}"


@lru_cache(CACHED_NAMES)
def parse(name: str) -> Variant:
    if match := _WITH_LAYOUT.fullmatch(name):
        augmentation, source = match["augmentation"], match["source"]
        target = match["target"] or (output_layout(augmentation, source, toggled=False) if source else None)
        parameter = normalise_parameter(match["parameter"] or "") or None
        return Variant(
            augmentation, match["depth"], source, target, parameter, match["api"], match["backend"]
        )
    if match := _WITH_DIMENSIONS.fullmatch(name):
        dimensions = match["dimensions"] or match["late_dimensions"]
        return Variant(match["augmentation"], match["depth"], dimensions, None, match["parameter"] or None)
    match = _WITH_PARAMETER.fullmatch(name)
    return Variant(match["augmentation"], parameter=match["parameter"]) if match else Variant(name)


def normalise_parameter(parameter: str) -> str:
    return parameter.replace("kSize", "kernelSize")


def depth_numbered(number: int | None) -> str | None:
    return DEPTHS[number] if number is not None and number < len(DEPTHS) else None


def layout_numbered(number: int | None) -> str | None:
    return LAYOUTS[number] if number is not None and number < len(LAYOUTS) else None


def output_layout(augmentation: str, source: str, *, toggled: bool) -> str:
    if augmentation == "color_to_greyscale":
        return "PLN1"
    return {"PKD3": "PLN3", "PLN3": "PKD3"}.get(source, source) if toggled else source


def suite_of(names: Iterable[str]) -> str | None:
    """For logs that name no driver. `slice` is in three suites, so it decides only when nothing else does."""
    fallback = None
    for variant in map(parse, names):
        if variant.target and variant.depth is None:
            return VOXEL
        possible = _possible_suites(variant)
        known = [suite for suite in possible if case_named(suite, variant.augmentation)]
        if len(known) == 1:
            return known[0]
        fallback = fallback or (possible[0] if variant.source else None)
    return fallback


def _possible_suites(variant: Variant) -> tuple[str, ...]:
    if variant.target:
        return IMAGE, VOXEL
    return (MISC,) if variant.source else (AUDIO, MISC)


@lru_cache(CACHED_NAMES)
def qa_name(variant: Variant, suite: str | None, generation: Generation) -> str:
    """The name that `QA_results.txt` has for it, or would have had."""
    augmentation, depth, source, target, parameter, *_ = variant
    if target is None:
        if suite == MISC and generation < Generation.OF_2026:
            dimensions = None if augmentation in _NAMED_WITHOUT_DIMENSIONS else source
            return joined("_", augmentation, dimensions, parameter)
        return joined("_", augmentation, source, depth, parameter)
    if suite == VOXEL:
        return joined("_", augmentation, "Tensor", source, parameter)
    usual_target = target == output_layout(augmentation, source or "", toggled=False)
    lone = usual_target and (generation is Generation.ROCM_6_3 or augmentation in _REDUCTIONS)
    return joined("_", augmentation, depth, "Tensor", source if lone else f"{source}_to_{target}", parameter)


def performance_name(variant: Variant, suite: str | None, backend: str | None, generation: Generation) -> str:
    """The name that its `Running` line has, or would have had."""
    if variant.target is None:
        return qa_name(variant, suite, generation)
    layouts = f"{variant.source}_to{variant.target}"
    return joined("_", variant.augmentation, variant.depth, variant.api, backend, layouts, variant.parameter)


def labels(variant: Variant, suite: str | None, backend: str | None) -> dict[str, Label]:
    case = case_named(suite, variant.augmentation)
    fallback_group = FALLBACK_GROUP if suite == IMAGE else None
    return {
        "suite": suite,
        "backend": backend,
        "group": case.group if case else fallback_group,
        "augmentation": variant.augmentation,
        "case": case.number if case else None,
        "depth": variant.depth or ("f32" if suite == VOXEL else None),
        "layout": variant.layout,
        "parameter": variant.parameter,
    }


@lru_cache(CACHED_NAMES)
def check_identity(
    variant: Variant, suite: str | None, backend: str | None, kind: str, single_image: bool
) -> tuple[Mapping[str, Label], str]:
    """A check's labels, and a key that is the same however a version spells its name."""
    shown = {**labels(variant, suite, backend), "kind": kind}
    if single_image:
        shown["api"] = SINGLE_IMAGE
    return shown, repr((suite, backend, kind, single_image, *_canonical(variant, suite)))


def _canonical(variant: Variant, suite: str | None) -> Variant:
    """With the current name, and with the defaults that older versions left out of their names."""
    augmentation, depth, source, _, parameter, *_ = variant
    case = case_named(suite, augmentation)
    if augmentation == "swap_channels":
        parameter = parameter or _RGB_TO_BGR
    if suite == MISC and augmentation in _NAMED_WITHOUT_DIMENSIONS:
        source = source or _USUAL_DIMENSIONS
    if suite in (MISC, VOXEL):
        depth = depth or ("i16_f32" if augmentation == "log1p" else "f32")
    return Variant(
        case.augmentation if case else augmentation, depth, source, variant.target, parameter, variant.api
    )
