"""Finds the tensors in what `torch.save` was given, however they are nested, and names them."""

from collections.abc import Iterator
from typing import Any

from benchtui.formats.arrays.contents import check_array_count
from benchtui.formats.arrays.pickled_numpy import is_array
from benchtui.formats.arrays.pickles import Global, PickledCall, is_plain
from benchtui.formats.base import UnreadableError

REBUILD = "torch._utils._rebuild_"
"""The prefix of every function that rebuilds a tensor."""

_MAX_STEPS = 1_000_000
_MAX_DEPTH = 32
_MAX_KEY_CHARACTERS = 500
_PARAMETERS = (f"{REBUILD}parameter", f"{REBUILD}parameter_with_state")
_SUBCLASSES = ("torch._tensor._rebuild_from_type_v2", "torch._tensor._rebuild_from_type")
# A saved module's tensors get the names that they have in its state dict.
_MODULE_PARTS = ("_parameters", "_buffers", "_modules")

Found = tuple[str, PickledCall | str]
"""A key, and the call that makes its tensor, or why that entry cannot be read."""


class _TooDeepError(UnreadableError):
    pass


def find_tensors(content: Any) -> list[Found]:
    return [*_Search().tensors_in(content, ())]


class _Search:
    """Limits depth and steps, since a pickle can have cycles, or repeat one list a billion times."""

    def __init__(self) -> None:
        self._steps = 0
        self._found = 0
        self._visited: set[PickledCall] = set()
        """The objects that are being searched, and those that hold no tensor."""

    def tensors_in(self, value: Any, keys: tuple[Any, ...]) -> Iterator[Found]:
        if len(keys) > _MAX_DEPTH:
            raise _TooDeepError(f"refused: its pickle is nested more than {_MAX_DEPTH} deep")
        value = _unwrapped(value)
        if isinstance(value, dict | list):
            yield from self._among(_members(value), keys)
        elif isinstance(value, PickledCall) and (value.name.startswith(REBUILD) or is_array(value)):
            yield self._entry(keys, value)
        elif isinstance(value, PickledCall) and value not in self._visited:
            self._visited.add(value)
            before = self._found
            try:
                yield from self._among(self._parts_of(value), keys)
            except _TooDeepError as error:
                yield self._entry(keys, str(error))
            if self._found > before:
                self._visited.remove(value)

    def _among(self, members: Iterator[tuple[Any, Any]], keys: tuple[Any, ...]) -> Iterator[Found]:
        for key, inner in members:
            self._count_step()
            if isinstance(inner, PickledCall | dict | list):
                yield from self.tensors_in(inner, (*keys, key))

    def _parts_of(self, made: PickledCall) -> Iterator[tuple[Any, Any]]:
        """Each once, by name if it has one: a model's output holds a tensor as item, attribute and argument."""
        states: list[Any]
        match made.state:
            case [dict() | None as attributes, dict(slots)]:
                states = [attributes, slots]
            case [_, _, _, _, list(objects)] if made.name.startswith("numpy."):
                states = [objects]
            case state:
                states = [state if isinstance(state, dict | list) else [state]]
        seen: set[int] = set()
        holders: list[Any] = [made.entries, made.items, *states, made.arguments]
        for holder in filter(None, holders):
            for key, inner in _members(holder):
                self._count_step()
                if id(inner) in seen:
                    continue
                if key in _MODULE_PARTS and isinstance(inner, dict):
                    yield from inner.items()
                else:
                    yield key, inner
            seen.update(id(inner) for _, inner in _members(holder))

    def _count_step(self) -> None:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise UnreadableError("refused: its pickle repeats its own parts too often")

    def _entry(self, keys: tuple[Any, ...], found: PickledCall | str) -> Found:
        self._found += 1
        check_array_count(self._found)
        return ".".join(map(_key_text, keys))[-_MAX_KEY_CHARACTERS:], found


def _members(holder: dict[Any, Any] | list[Any]) -> Iterator[tuple[Any, Any]]:
    return iter(holder.items()) if isinstance(holder, dict) else enumerate(holder)


def _unwrapped(value: Any) -> Any:
    """The plain tensor behind a parameter, a buffer or a tensor of another subclass."""
    if isinstance(value, PickledCall) and value.name in _PARAMETERS and value.arguments:
        value = value.arguments[0]
    match value:
        case PickledCall(name, [Global(maker), _, list(arguments), *_]) if name in _SUBCLASSES:
            # A subclass that only wraps other tensors has them in its state, and is searched as any object.
            return value if maker == f"{REBUILD}wrapper_subclass" else PickledCall(maker, arguments)
    return value


def _key_text(key: object) -> str:
    return str(key)[:_MAX_KEY_CHARACTERS] if key is not None and is_plain(key) else "?"
