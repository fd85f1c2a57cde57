"""The default colours."""

from dataclasses import replace

from textual.theme import BUILTIN_THEMES

_DARK = BUILTIN_THEMES["textual-dark"]

# Textual's own tints of these turn grey in a terminal of 16 colours.
THEME = replace(
    _DARK,
    name="benchtui",
    variables={
        **_DARK.variables,
        "text-error": "#ff4d4d",
        "text-success": "#46d246",
        "text-primary": "#3cb4ff",
    },
)
