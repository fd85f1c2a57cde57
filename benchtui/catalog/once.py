"""Reading roots once, for a command or for `load`."""

import errno
import time
from collections.abc import Sequence

from benchtui.catalog.catalog import Catalog, Snapshot
from benchtui.catalog.ingest import Ingest
from benchtui.formats import all_formats
from benchtui.formats.base import Format
from benchtui.watch.roots import Root

UNREACHED = "not reached"
# A producer that rewrites a file in place leaves it empty meanwhile, for as long as 150 ms.
_RETRIES = 4
_RETRY_SECONDS = 0.08


def read_once(roots: Sequence[Root], formats: Sequence[Format] | None = None) -> tuple[Snapshot, list[str]]:
    """What the roots hold, and the formats' advice on them. Raises `OSError` for a root that is missing.

    Among several roots, one whose machine cannot be reached is a problem, and the others are still read.
    """
    catalog = Catalog(formats or all_formats(), roots, live=False)
    ingests = Ingest.of_each_root(catalog)
    unreached = []
    for ingest in ingests:
        root = ingest.root
        try:
            ingest.follow_config()
            ingest.watcher().walk_all()
            if not root.system.is_connected:
                raise OSError(errno.ENOTCONN, "the link was lost while it was read", root.path)
        except OSError as error:
            unreached.append(root)
            if error.errno != errno.ENOTCONN or len(unreached) == len(roots):
                raise
            catalog.set_problem(root.path, f"{UNREACHED}: {error.strerror}")
    for ingest in ingests:
        for _ in range(_RETRIES):
            if ingest.unsettled:
                time.sleep(_RETRY_SECONDS)
                ingest.recheck_due_files(at_once=True)
    return catalog.snapshot(), [ingest.advice for ingest in ingests if ingest.advice]
