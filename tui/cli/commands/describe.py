"""`benchtui describe`: the first draft of a definition."""

import os
from argparse import Namespace

from benchtui.catalog.ingest import describe_failure
from benchtui.errors import UsageError
from benchtui.exit_status import ExitStatus
from benchtui.files import Location
from benchtui.formats import draft_definition
from benchtui.formats.base import File, UnreadableError
from benchtui.text import printable_lines
from benchtui.watch.portable.tree import Folder
from benchtui.watch.roots import Root
from tui.cli.commands.printing import show

_ADVICE = "# A guess. Correct it, and save it as benchtui.toml beside the file, or in your config.toml.\n"


def run(arguments: Namespace) -> ExitStatus:
    root = Root.parse(arguments.path)
    try:
        location = Location(root.system, root.system.real_path(root.path))
        with location.open() as stream:
            stamp = stream.stamp()
        folder, name = os.path.split(location.path)
        text = draft_definition(File(root.system, Folder(folder, {name: stamp}), name, named=True))
    except (OSError, UnreadableError, RecursionError) as error:
        raise UsageError(f"cannot describe {arguments.path}: {describe_failure(error)}") from error
    return show(_ADVICE + printable_lines(text))
