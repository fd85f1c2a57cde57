"""The keys that work on a screen, read from its bindings so that no list of them can fall behind."""

from collections.abc import Iterator
from typing import Any

from textual.binding import ActiveBinding, Binding
from textual.screen import Screen


def described_keys(screen: Screen[Any]) -> Iterator[ActiveBinding]:
    """Ours, not those that Textual's widgets bring, and each description once."""
    described = {""}
    for active in screen.active_bindings.values():
        declared = vars(type(active.node)).get("BINDINGS", ())
        is_ours = any(isinstance(own, Binding) and own.action == active.binding.action for own in declared)
        if is_ours and active.binding.description not in described:
            described.add(active.binding.description)
            yield active
