"""A live catalog that is stepped by hand, so that no test waits."""

from benchtui.catalog.catalog import Catalog
from benchtui.catalog.ingest import Ingest
from benchtui.formats import all_formats
from benchtui.watch.roots import Root
from tests.benchtui.formats.tools.reading import rows_of


class Watched:
    def __init__(self, path, options=None):
        self._catalog = Catalog(all_formats(options), [Root(str(path))], live=True)
        (self._ingest,) = Ingest.of_each_root(self._catalog)
        self._watcher = self._ingest.watcher(poll=1e-9)

    def look(self):
        self._ingest.follow_config()
        self._watcher.step()
        while self._watcher.busy or not self._watcher.first_walk_done:
            self._watcher.step()
        self._ingest.is_live = True
        return self._catalog.snapshot()


def facts(snapshot):
    """Without what depends on when the file was read."""
    rows = [row for frame in (*snapshot.results.values(), snapshot.checks) for row in rows_of(frame)]
    return [{name: value for name, value in row.items() if name not in ("started", "status")} for row in rows]
