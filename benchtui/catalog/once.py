"""Reading roots once, for a command or for `load`."""

import errno
import time
from collections.abc import Sequence

from benchtui.catalog.catalog import Catalog, Snapshot
from benchtui.catalog.ingest import Ingest
from benchtui.formats import all_formats
from benchtui.formats.base import Format
from benchtui.watch.roots import Root

# A producer that rewrites a file in place leaves it empty meanwhile, for as long as 150 ms.
_RETRIES = 4
_RETRY_SECONDS = 0.08


def read_once(
    roots: Sequence[Root], formats: Sequence[Format] | None = None, *, as_app: bool = False
) -> tuple[Snapshot, list[str]]:
    """What the roots hold, and the formats' advice on them. Raises `OSError` for a root that is missing.

    `as_app` reads a user's own tables beside a tool's results too. A gate must not, or a stray log could move it.
    """
    catalog = Catalog(formats or all_formats(), roots, live=False)
    ingests = Ingest.of_each_root(catalog, postpones_guesses=not as_app)
    for ingest in ingests:
        ingest.follow_config()
        ingest.watcher().walk_all()
        ingest.read_postponed()
    for ingest in ingests:
        for _ in range(_RETRIES):
            if ingest.unsettled:
                time.sleep(_RETRY_SECONDS)
                ingest.recheck_due_files(at_once=True)
    if lost := next((root for root in roots if not root.system.is_connected), None):
        raise OSError(errno.ENOTCONN, "the link was lost while it was read", lost.path)
    return catalog.snapshot(), [ingest.advice for ingest in ingests if ingest.advice]
