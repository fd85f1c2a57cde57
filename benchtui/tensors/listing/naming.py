"""The full names of tensors, which depend on what else their run holds."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from benchtui.tensors.storage.handles import Operator, Tensor


class Entry(NamedTuple):
    operator: Operator
    tensor: Tensor


class NameScope(NamedTuple):
    """Whether there are several steps, and several ranks, to tell apart."""

    steps: bool
    ranks: bool

    @classmethod
    def of(cls, *sides: Sequence[Entry]) -> "NameScope":
        steps = any(len({entry.operator.step for entry in side}) > 1 for side in sides)
        return cls(steps, any(len({entry.operator.rank for entry in side}) > 1 for side in sides))


def full_names(entries: Sequence[Entry], scope: NameScope | None = None, top: str | None = None) -> list[str]:
    """For entries in execution order. A repeated name takes `#2`, `#3`.

    With `top`, a plain array's name starts with its folders below that one.
    """
    scope = scope or NameScope.of(entries)
    names = []
    for operator, tensor in entries:
        step = f"step{operator.step}/" if scope.steps and operator.step is not None else ""
        rank = f"rank{operator.rank}/" if scope.ranks and operator.rank is not None else ""
        folders = tensor.path[len(top) : tensor.path.rfind(os.sep) + 1] if top and operator.saved else ""
        names.append(f"{folders.replace(os.sep, '/')}{step}{rank}{operator.name}{tensor.slot}")
    return with_repeats_numbered(names, "#")


def with_repeats_numbered(names: Sequence[str], mark: str) -> list[str]:
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name}{mark}{seen[name]}")
    return numbered
