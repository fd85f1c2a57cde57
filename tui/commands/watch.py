"""`benchtui PATH...`: the app."""

import gc
import os
import sys
from argparse import Namespace

from benchtui.catalog.live import LiveCatalog
from benchtui.catalog.once import read_once
from tui.errors import UsageError
from tui.request import ViewRequest, formats_from, roots_from
from tui.terminal import forgive_bad_input, has_only_ascii


def run(arguments: Namespace) -> int:
    if not sys.stdout.isatty():
        from tui.commands import report

        return report.run(arguments)
    request = ViewRequest.from_arguments(arguments)
    catalog = LiveCatalog(roots_from(arguments), formats_from(arguments), poll=arguments.poll)
    _check(request, catalog)
    return open_app(catalog, request, arguments)


def _check(request: ViewRequest, catalog: LiveCatalog) -> None:
    """A name that no format declares may be a column of these files, so they are read before it is refused."""
    try:
        request.check(catalog.state.snapshot, formats=catalog.formats)
    except UsageError:
        roots = [root for root in catalog.roots if os.path.exists(root.path)]
        request.check(read_once(roots, catalog.formats)[0], formats=catalog.formats)


def open_app(
    catalog: LiveCatalog, request: ViewRequest, arguments: Namespace, caption: str | None = None
) -> int:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("the app needs a terminal; over ssh, use ssh -t. `benchtui report` needs none")
    from tui.app import BenchApp

    app = BenchApp(
        catalog, request, ascii_only=arguments.ascii or has_only_ascii(), bell=arguments.bell, caption=caption
    )
    # Collections then skip all that was imported, and come seldom enough not to be felt as pauses.
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)
    # A key waits this long for each turn that a reading thread takes.
    sys.setswitchinterval(0.001)
    forgive_bad_input()
    app.run()
    return app.return_code or 0
