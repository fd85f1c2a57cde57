"""The paths that a user names."""

import os
import re
from typing import NamedTuple

_LABELLED = re.compile(r"([^=/\\]+)=(.+)", re.DOTALL)


class Root(NamedTuple):
    path: str
    source: str = ""

    @classmethod
    def parse(cls, argument: str) -> "Root":
        """Reads `PATH` or `NAME=PATH`. A path that exists is never split."""
        labelled = _LABELLED.fullmatch(argument)
        if labelled and not os.path.lexists(argument):
            return cls(os.path.expanduser(labelled[2]), labelled[1])
        return cls(os.path.expanduser(argument))
