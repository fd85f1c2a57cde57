"""The FFTS+ slices of an operator, as one operator with whole tensors."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from benchtui.formats.ascend.header import form_of
from benchtui.formats.ascend.slices import Cut, Slice
from benchtui.tensors.storage.handles import Operator, Tensor
from benchtui.tensors.storage.layouts import Blocked, Blocking
from benchtui.tensors.storage.payloads import MAX_BYTES, Payload
from benchtui.tensors.storage.stitching import Stitched, stitched_shape
from benchtui.tensors.storage.strided import CodedValues, Shape

_MAX_MISSING_LISTED = 8


class Member(NamedTuple):
    operator: Operator
    slice: Slice


def executions(members: Sequence[Member]) -> Iterator[list[Member]]:
    """An operator that ran twice has each slice twice."""
    current: dict[int, Member] = {}
    for member in sorted(members, key=lambda member: member.operator.order):
        if member.slice.position in current:
            yield [current[position] for position in sorted(current)]
            current = {}
        current[member.slice.position] = member
    if current:
        yield [current[position] for position in sorted(current)]


def stitch(members: Sequence[Member]) -> Operator:
    """`members` are the slices of one execution, in order."""
    first, missing = members[0], _missing(members)
    total, mode = first.slice.total, "auto" if first.slice.auto else "manual"
    cuts_an_output = any(cut.axes for slot, cut in first.slice.cuts.items() if slot.startswith(":output"))
    shown = first if cuts_an_output else max(members, key=lambda member: member.operator.order)
    by_slot = [{tensor.slot: tensor for tensor in member.operator.tensors} for member in members]
    tensors = []
    for tensor in shown.operator.tensors:
        cuts = [member.slice.cuts[tensor.slot] for member in members if tensor.slot in member.slice.cuts]
        if not shown.slice.cuts[tensor.slot].axes:
            origin = f"not cut: from slice {shown.slice.position} of {total}" if total > 1 else ""
            tensors.append(replace(tensor, note=tensor.note or origin))
        elif missing or len(cuts) < len(members):
            tensors.append(_incomplete(tensor, cuts[0], missing or "some slices lack this tensor"))
        else:
            tensors.append(_join([slots[tensor.slot] for slots in by_slot], cuts[0]))
    facts = partial(_facts, first.operator.facts, f"{len(members)} of {total}, {mode}")
    order = min(member.operator.order for member in members)
    return replace(first.operator, order=order, tensors=tensors, warning=missing, facts=facts)


def _facts(of_first: Callable[[], Mapping[str, str]], slices: str) -> Mapping[str, str]:
    return {"FFTS+ slices": slices} | {name: value for name, value in of_first().items() if name != "thread"}


def _missing(members: Sequence[Member]) -> str:
    total = max(member.slice.total for member in members)
    present = {member.slice.position for member in members}
    if len(present) == total:
        return ""
    if len(present) > total:
        return f"{len(present)} slices were found where {total} are announced"
    absent = [str(position) for position in range(total) if position not in present]
    named = ", ".join(absent[:_MAX_MISSING_LISTED]) + (", …" if len(absent) > _MAX_MISSING_LISTED else "")
    if len(absent) == 1:
        return f"slice {named} of {total} is missing"
    return f"slices {named} of {total} are missing"


def _incomplete(tensor: Tensor, cut: Cut, why: str) -> Tensor:
    whole = None
    if cut.whole:
        # Only the shape is wanted, so the largest size is passed to satisfy the size check.
        whole = form_of(cut.spec._replace(shape=cut.whole, size=MAX_BYTES)).original_shape
    return replace(
        tensor, shape=whole or tensor.shape, size=None, values=None, stored=None, note=why, incomplete=True
    )


def _join(tensors: Sequence[Tensor], cut: Cut) -> Tensor:
    first = tensors[0]
    if bad := next((tensor for tensor in tensors if tensor.incomplete), None):
        return _incomplete(first, cut, f"slice {tensors.index(bad)}: {bad.note}")
    payloads = [tensor.values for tensor in tensors if isinstance(tensor.values, Payload)]
    if len(payloads) < len(tensors):
        return replace(next(tensor for tensor in tensors if tensor.values is None))
    if len(cut.axes) > 1:
        return _incomplete(first, cut, "its slices are cut along several axes, which benchtui does not join")
    shape = stitched_shape([payload.form.shape for payload in payloads], cut.axes[0])
    if shape is None or len({(tensor.dtype, tensor.layout) for tensor in tensors}) > 1:
        return _incomplete(first, cut, "its slices do not fit together")
    return _joined(first, payloads, cut, shape)


def _joined(first: Tensor, payloads: Sequence[Payload], cut: Cut, device_shape: Shape) -> Tensor:
    """In the original shape where that can be restored."""
    (device_axis,) = cut.axes
    size = sum(payload.form.size for payload in payloads)
    device = partial(_open, [payload.as_stored for payload in payloads], device_axis, device_shape)
    joined = replace(first, shape=device_shape, size=size, values=device, stored=None)

    # Either each slice has an original shape of its own, or all name that of the whole.
    if restored := _restored_slices(payloads, device_axis):
        axis, shape = restored
        return replace(
            joined, shape=shape, values=partial(_open, payloads, axis, shape), stored=device, note=""
        )
    original = () if cut.spec.original_shape == cut.spec.shape else cut.spec.original_shape
    form = form_of(cut.spec._replace(shape=device_shape, size=size, original_shape=original))
    if form.blocking and form.blocking.device_shape == device_shape:
        values = partial(_open_blocked, device, form.blocking)
        return replace(joined, shape=form.blocking.shape, values=values, stored=device, note="")
    if form.blocking:
        return replace(joined, note=f"shown in the device layout: slices of {form.layout} are not converted")
    if cut.whole not in (None, device_shape):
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
