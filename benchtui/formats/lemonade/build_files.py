"""The files of a build's folder: its stats, its state and a log for each tool."""

from benchtui.files import Location
from benchtui.formats.base import UnreadableError
from benchtui.formats.lemonade.yaml_files import YamlDocument, load_mapping
from benchtui.formats.parsing.values import items

LEMONADE_STATS, TURNKEY_STATS = STATS_FILES = ("lemonade_stats.yaml", "turnkey_stats.yaml")


def selected_tools(stats: YamlDocument) -> list[str]:
    return [str(tool) for tool in items(stats.get("selected_sequence_of_tools"))]


def log_name(tool: str) -> str:
    return f"log_{tool}.txt"


def load_state(folder: Location, names: list[str]) -> YamlDocument | None:
    """None if the state file is there but unreadable, as it is for a moment after each tool."""
    states = (name for name in names if name == "state.yaml" or name.endswith("_state.yaml"))
    name = min(states, key=len, default=None)
    try:
        return load_mapping(folder.child(name)) if name else {}
    except (UnreadableError, OSError):
        return None
