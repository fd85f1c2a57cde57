"""Saving the view on screen, opening a saved one, and putting it into a command line."""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from typing import Any

from textual.app import App

from benchtui.config import save_view, saved_views
from benchtui.errors import UsageError
from benchtui.query.settings import ViewSettings
from benchtui.text import printable, short_path
from benchtui.watch.roots import Root
from tui.cli.arguments import config_files, flag_words, with_view
from tui.shell_words import shell_line, shell_word
from widgets.background import in_background
from widgets.dialogs import Confirm, Prompt


class Views:
    def __init__(self, app: App[Any], arguments: Namespace, roots: Sequence[Root]) -> None:
        self._app, self._arguments, self._roots = app, arguments, roots
        self._name = arguments.view or ""

    def names(self) -> list[str]:
        try:
            return [*saved_views(config_files(self._arguments))]
        except UsageError:
            return []  # Files says what is wrong with the file.

    def arguments_of(self, name: str) -> Namespace:
        """A view with no paths of its own shows those that are open. Raises `UsageError`."""
        arguments = with_view(self._arguments, name, {})
        if not (arguments.paths or arguments.input_caches):
            arguments.paths = [root.argument for root in self._roots]
        self._name = name
        return arguments

    def command_line(self, settings: ViewSettings) -> str:
        configs = (f"--config={path}" for path in self._arguments.config)
        # A quoted tilde is expanded by benchtui, and so in the colleague's home.
        return shell_line(["benchtui", *flag_words(self._flags(settings)), *configs])

    def save(self, settings: ViewSettings) -> None:
        files = config_files(self._arguments)
        if not files:
            self._app.notify("With --no-config there is no file to save a view in; --config FILE names one.")
            return
        path, flags = files[-1], self._flags(settings)

        def write(name: str) -> None:
            self._name = name
            in_background(self._app, partial(save_view, path, name, flags), partial(self._saved, name))

        def named(typed: str) -> None:
            name = typed.strip()
            if name in self.names() and name != self._name:
                question = Confirm("Replace the view?", printable(f"There is a view called {name} already."))
                question.ask(self._app, lambda _: write(name))
            elif name:
                write(name)

        how = printable(f"Its name, for --view and Ctrl+P. It is saved in {short_path(path)}.")
        Prompt("Save the view", how, self._name).ask(self._app, named)

    def _saved(self, name: str, error: Exception | None) -> None:
        if error is None:
            self._app.notify(printable(f"Saved. benchtui --view {shell_word(name)} opens it."), markup=False)
        else:
            reason = getattr(error, "strerror", None) or error
            self._app.notify(printable(f"Not saved: {reason}"), severity="error", markup=False)

    def _flags(self, settings: ViewSettings) -> dict[str, object]:
        rate = {"tick-rate": self._arguments.tick_rate} if self._arguments.tick_rate else {}
        return {"paths": [root.argument for root in self._roots], **settings.as_flags(), **rate}
