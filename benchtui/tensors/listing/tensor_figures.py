"""Works out the statistics of a frame's tensors in the background, those in view first."""

import logging
import threading
from collections.abc import Callable, Sequence

import numpy as np

from benchtui.frames.frame import Frame
from benchtui.tensors.listing import tensor_rows
from benchtui.tensors.listing.tensor_rows import Figures
from benchtui.tensors.storage.handles import Tensor


class _SupersededError(Exception):
    pass


class FigureReader:
    """Its thread lives only while there is work, and only while someone is looking."""

    def __init__(self) -> None:
        self.current_share = 0.0
        self._known: dict[Tensor, Figures] = {}
        self._queue: list[Tensor] = []
        self._urgent: list[Tensor] = []
        self._tensors: list[Tensor] = []
        self._frame: Frame | None = None
        self._rows = np.zeros(0, np.intp)
        self._is_wanted = False
        self._thread: threading.Thread | None = None

    @property
    def done(self) -> int:
        return len(self._known)

    @property
    def waiting(self) -> Sequence[Tensor]:
        return [*self._queue]

    def follow(self, frame: Frame) -> None:
        if frame is self._frame:
            return
        self._frame, self._rows = frame, tensor_rows.in_order(frame)
        self._tensors = [entry.tensor for entry in tensor_rows.entries(frame, self._rows)]
        known = self._known
        self._known = {tensor: known[tensor] for tensor in self._tensors if tensor in known}
        self._queue = [tensor for tensor in reversed(self._tensors) if tensor not in self._known]

    def retry_unreadable(self) -> None:
        self._known = {tensor: found for tensor, found in [*self._known.items()] if not found.error}
        self._queue = [tensor for tensor in reversed(self._tensors) if tensor not in self._known]

    def want(self, in_view: Sequence[Tensor]) -> None:
        self._urgent = [tensor for tensor in reversed(in_view) if tensor not in self._known]
        self._is_wanted = True
        if self._queue and not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._work, name="tensor statistics", daemon=True)
            self._thread.start()

    def rest(self) -> None:
        self._is_wanted = False

    def fill(self, frame: Frame) -> Frame:
        """The frame that is followed, or one derived from it, with what is known so far."""
        unknown, known = Figures(), self._known
        return tensor_rows.with_figures(
            frame, self._rows, [known.get(tensor, unknown) for tensor in self._tensors]
        )

    def _work(self) -> None:
        while self._is_wanted and (pending := self._urgent or self._queue):
            tensor = pending[-1]
            try:
                if tensor not in self._known:
                    self._known[tensor] = tensor_rows.figures_of(tensor, self._progress_of(tensor))
            except _SupersededError:
                continue
            except Exception as error:  # One tensor must not end the work on all others.
                logging.getLogger(__name__).exception("measuring %s", tensor.path)
                self._known[tensor] = Figures(alert="unreadable", error=str(error))
            pending.pop()

    def _progress_of(self, tensor: Tensor) -> Callable[[float], None]:
        def progress(share: float) -> None:
            self.current_share = share
            if not self._is_wanted or (self._urgent and tensor not in self._urgent):
                raise _SupersededError

        self.current_share = 0.0
        return progress
