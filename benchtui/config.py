"""The user's config files, and the views that are saved in them."""

import os
import stat
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from benchtui.errors import UsageError
from benchtui.whole_files import creating


class SavedView(NamedTuple):
    path: str
    """The file that holds it."""
    flags: Any
    """A table of values by the name of their flag, unless the file is wrong."""


def own_config() -> str:
    import platformdirs

    return os.path.join(platformdirs.user_config_dir("benchtui", appauthor=False), "config.toml")


def saved_views(paths: Sequence[str]) -> dict[str, SavedView]:
    """A later file overrides an earlier one. Raises `UsageError` for one that cannot be read."""
    import tomllib

    views: dict[str, SavedView] = {}
    for path in paths:
        try:
            own = tomllib.loads(_text(path)).get("view", {})
        except (OSError, ValueError) as error:
            raise UsageError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
        if not isinstance(own, dict):
            raise UsageError(f"{path}: view must be a table, as in [view.nightly]")
        views |= {name: SavedView(path, flags) for name, flags in own.items()}
    return views


def save_view(path: str, name: str, flags: Mapping[str, object]) -> None:
    """Keeps all else in the file, comments included. Raises `UsageError` or `OSError`, and then changes nothing."""
    import tomllib

    import tomlkit

    path = os.path.realpath(path)  # A link into someone's dotfiles stays a link.
    saved_views([path])
    document = tomlkit.parse(_text(path))
    views = document.setdefault("view", tomlkit.table(is_super_table=True))
    if not isinstance(views.get(name), dict):
        views[name] = {}
    for key in [key for key in views[name] if key not in flags]:
        del views[name][key]
    views[name].update({key: value for key, value in flags.items() if views[name].get(key) != value})
    text = tomlkit.dumps(document)
    if tomllib.loads(text)["view"][name] != flags:
        raise UsageError(f"{path}: its views are laid out in a way that cannot be added to")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with creating(path) as file:
        if os.path.exists(path):
            os.chmod(file.name, stat.S_IMODE(os.stat(path).st_mode))
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())


def _text(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", newline="") as file:
            return file.read()
    except FileNotFoundError:
        return ""
