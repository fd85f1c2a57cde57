"""The keys that move through rows or lines, which are the same everywhere."""

from textual.binding import Binding

MOVEMENT = (
    Binding("up,k", "move(-1)"),
    Binding("down,j", "move(1)"),
    Binding("left,h", "move_sideways(-1)"),
    Binding("right,l", "move_sideways(1)"),
    Binding("pageup", "turn_page(-1)"),
    Binding("pagedown", "turn_page(1)"),
)
