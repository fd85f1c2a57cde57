"""The paths that a user names."""

import os
import re
from typing import NamedTuple

from benchtui.text import joined, short_path
from benchtui.watch.local import LOCAL, LocalMachine

_LABELLED = re.compile(r"([^=/\\]+)=(.+)", re.DOTALL)


class Root(NamedTuple):
    path: str
    source: str = ""
    system: LocalMachine = LOCAL

    @property
    def argument(self) -> str:
        """Names it from any folder."""
        return joined("=", self.source, short_path(os.path.abspath(self.path)))

    @classmethod
    def parse(cls, argument: str) -> "Root":
        """Reads `PATH` or `NAME=PATH`. A path that exists is never split."""
        labelled = _LABELLED.fullmatch(argument)
        if labelled and not os.path.lexists(argument):
            return cls(os.path.expanduser(labelled[2]), labelled[1])
        return cls(os.path.expanduser(argument))
