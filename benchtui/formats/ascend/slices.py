"""FFTS+ runs one operator as several slices, and dumps each to a file. This joins them."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from benchtui.formats.ascend.header import Claim, Entry, Header, form_of, text
from benchtui.formats.ascend.names import DumpName
from benchtui.formats.base import UnreadableError
from benchtui.formats.values import count, items, mapping
from benchtui.tensors.handles import Operator, Tensor
from benchtui.tensors.layouts import Blocked, Blocking
from benchtui.tensors.payloads import Payload
from benchtui.tensors.stitching import Stitched, stitched_shape
from benchtui.tensors.strided import CodedValues, Shape

MAX_SLICES = 4096

_ATTRIBUTE = b"_sgt_json_info"
_MANUAL_SUFFIX = re.compile(r"_lxslice([0-9]{1,9})$")
_MISSING_NAMED = 8


class Cut(NamedTuple):
    """How a tensor is shared out among the slices."""

    axes: tuple[int, ...]
    claim: Claim
    """With the shape of this slice."""
    whole: Shape | None
    """The shape of all slices together, where the header tells."""


class Slice(NamedTuple):
    position: int
    total: int
    auto: bool
    cuts: Mapping[str, Cut]
    """By slot."""


def without_slice_number(name: str) -> str:
    return _MANUAL_SUFFIX.sub("", name) or name


def read_slice(header: Header, name: DumpName) -> tuple[Header, Slice | None]:
    """The header with the shapes of this slice, and its place among the others, if it is a slice."""
    value = next((attr.value for attr in header.message.attr if attr.name == _ATTRIBUTE), None)
    if value is None:
        return header, None
    try:
        info = mapping(json.loads(text(value).rstrip("\0")))
    except (ValueError, RecursionError) as error:
        raise UnreadableError("damaged: the description of its FFTS+ slices is not valid JSON") from error
    total, auto = count(info.get("slice_instance_num")) or 0, bool(info.get("threadMode"))
    if not 0 <= total <= MAX_SLICES:
        raise UnreadableError(f"it claims {total:,} FFTS+ slices, and the limit is {MAX_SLICES:,}")
    manual = _MANUAL_SUFFIX.search(text(header.message.op_name)) or _MANUAL_SUFFIX.search(name.operator)
    position = name.thread if auto else int(manual[1]) if manual else None
    if position is None or not total:
        return header, None
    entries: list[Entry] = []
    cuts = {}
    for role, index, claim, _ in header.entries:
        cut = cuts[f":{role}:{index}"] = _cut(info, role, index, claim, position if auto else None)
        entries.append((role, index, cut.claim, form_of(cut.claim)))
    return header._replace(entries=entries), Slice(position, total, auto, cuts)


def _cut(info: Mapping[str, Any], role: str, index: int, claim: Claim, thread: int | None) -> Cut:
    pieces = items(_at(info.get(f"{role}CutList"), index))
    axes = tuple(axis for axis, number in enumerate(pieces) if number != 1)
    threads = items(info.get(f"{role}_tensor_slice")) if thread is not None else []
    own = _ranges(_at(_at(threads, thread or 0), index))
    if not own:
        return Cut(axes, claim, None)
    first, last = (_ranges(_at(threads[end], index)) or own for end in (0, -1))
    axes = axes or tuple(axis for axis, (a, b) in enumerate(zip(first, last, strict=False)) if a != b)
    shape = tuple(higher - lower for lower, higher in own)
    whole = tuple(higher - lower for (lower, _), (_, higher) in zip(first, last, strict=False))
    # The header's original shape is that of the whole, and says nothing where it only repeats the shape.
    original = () if claim.original_shape in (claim.shape, whole) else claim.original_shape
    return Cut(axes, claim._replace(shape=shape, original_shape=original), whole)


def _at(values: object, index: int) -> Any:
    return values[index] if isinstance(values, list) and index < len(values) else None


def _ranges(dims: object) -> list[tuple[int, int]]:
    return [
        (count(dim.get("lower")) or 0, count(dim.get("higher")) or 0) for dim in map(mapping, items(dims))
    ]


Member = tuple[Operator, Slice]


def executions(members: Sequence[Member]) -> Iterator[list[Member]]:
    """An operator that ran twice has each slice twice."""
    current: dict[int, Member] = {}
    for member in sorted(members, key=lambda member: member[0].order):
        if member[1].position in current:
            yield [current[position] for position in sorted(current)]
            current = {}
        current[member[1].position] = member
    if current:
        yield [current[position] for position in sorted(current)]


def stitch(members: Sequence[Member]) -> Operator:
    """`members` are the slices of one execution, in order."""
    first, share = members[0]
    missing = _missing(members)
    nothing_cut = not any(cut.axes for slot, cut in share.cuts.items() if slot.startswith(":output"))
    shown = max(members, key=lambda member: member[0].order) if nothing_cut else members[0]
    by_slot = [{tensor.slot: tensor for tensor in operator.tensors} for operator, _ in members]
    tensors = []
    for tensor in shown[0].tensors:
        cuts = [other.cuts[tensor.slot] for _, other in members if tensor.slot in other.cuts]
        if not shown[1].cuts[tensor.slot].axes:
            origin = f"not cut: from slice {shown[1].position} of {share.total}" if share.total > 1 else ""
            tensors.append(replace(tensor, note=tensor.note or origin))
        elif missing or len(cuts) < len(members):
            tensors.append(_withheld(tensor, cuts[0], missing or "some slices lack this tensor"))
        else:
            tensors.append(_join([slots[tensor.slot] for slots in by_slot], cuts))
    facts = partial(
        _facts, first.facts, f"{len(members)} of {share.total}, {'auto' if share.auto else 'manual'}"
    )
    order = min(operator.order for operator, _ in members)
    return replace(first, order=order, tensors=tensors, warning=missing, facts=facts)


def _facts(of_first: Callable[[], Mapping[str, str]], slices: str) -> Mapping[str, str]:
    return {"FFTS+ slices": slices} | {name: value for name, value in of_first().items() if name != "thread"}


def _missing(members: Sequence[Member]) -> str:
    total, present = max(share.total for _, share in members), {share.position for _, share in members}
    if len(present) >= total:
        return (
            "" if len(present) == total else f"{len(present)} slices were found where {total} are announced"
        )
    absent = [str(position) for position in range(total) if position not in present]
    named = ", ".join(absent[:_MISSING_NAMED]) + (", …" if len(absent) > _MISSING_NAMED else "")
    return (
        f"slice {named} of {total} is missing"
        if len(absent) == 1
        else f"slices {named} of {total} are missing"
    )


def _withheld(tensor: Tensor, cut: Cut, why: str) -> Tensor:
    whole = form_of(cut.claim._replace(shape=cut.whole, size=2**40)).original_shape if cut.whole else None
    return replace(
        tensor, shape=whole or tensor.shape, size=None, values=None, stored=None, note=why, incomplete=True
    )


def _join(tensors: Sequence[Tensor], cuts: Sequence[Cut]) -> Tensor:
    first, cut = tensors[0], cuts[0]
    if bad := next((tensor for tensor in tensors if tensor.incomplete), None):
        return _withheld(first, cut, f"slice {tensors.index(bad)}: {bad.note}")
    payloads = [tensor.values for tensor in tensors if isinstance(tensor.values, Payload)]
    if len(payloads) < len(tensors):
        return replace(next(tensor for tensor in tensors if tensor.values is None))
    if len(cut.axes) > 1:
        return _withheld(first, cut, "its slices are cut along several axes, which benchtui does not join")
    axis = cut.axes[0]
    shape = stitched_shape([payload.form.shape for payload in payloads], axis)
    if shape is None or len({(tensor.dtype, tensor.layout) for tensor in tensors}) > 1:
        return _withheld(first, cut, "its slices do not fit together")
    size = sum(payload.form.size for payload in payloads)
    device = partial(_open, [payload.as_stored for payload in payloads], axis, shape)
    joined = replace(first, shape=shape, size=size, values=device, stored=None)

    # Either each slice has an original shape of its own, or all name that of the whole.
    if restored := _restored_slices(payloads, axis):
        values = partial(_open, payloads, *restored)
        return replace(joined, shape=restored[1], values=values, stored=device, note="")
    original = () if cut.claim.original_shape == cut.claim.shape else cut.claim.original_shape
    form = form_of(cut.claim._replace(shape=shape, size=size, original_shape=original))
    if form.blocking and form.blocking.device_shape == shape:
        values = partial(_open_blocked, device, form.blocking)
        return replace(joined, shape=form.blocking.shape, values=values, stored=device, note="")
    if form.blocking:
        return replace(joined, note=f"shown in the device layout: slices of {form.layout} are not converted")
    if cut.whole not in (None, shape):
        return replace(joined, note="its slices overlap or leave gaps, and are shown end to end")
    return replace(joined, note=form.note)


def _restored_slices(payloads: Sequence[Payload], device_axis: int) -> tuple[int, Shape] | None:
    """The original axis that is cut, and the original shape of the whole."""
    blockings = [payload.form.blocking for payload in payloads if payload.form.blocking]
    if len(blockings) < len(payloads):
        return None
    if device_axis:
        device_axis += len(blockings[0].device_shape) - len(payloads[0].form.shape)
    axis = next((axis for axis, held_by in enumerate(blockings[0].axes) if held_by[0] == device_axis), None)
    if axis is None or (shape := stitched_shape([blocking.shape for blocking in blockings], axis)) is None:
        return None
    return axis, shape


def _open(slices: Sequence[Callable[[], CodedValues]], axis: int, shape: Shape) -> CodedValues:
    return Stitched([open_slice() for open_slice in slices], axis, shape)


def _open_blocked(device: Callable[[], CodedValues], blocking: Blocking) -> CodedValues:
    return Blocked(device(), blocking)
