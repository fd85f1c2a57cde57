"""The operator dumps of Ascend's runtime."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from benchtui.formats.ascend.folders import FORMAT_NAME, MAPPING
from benchtui.formats.ascend.names import OVERFLOW_PREFIX
from benchtui.formats.base import File, Format, Part, Reader
from benchtui.model import Dump

if TYPE_CHECKING:
    from benchtui.formats.ascend.readers import Claims


class Ascend(Format):
    name = FORMAT_NAME
    looks_for = "Ascend operator dumps, named type.name.task.stream.timestamp"
    holds_tensors = True
    siblings = re.compile("|".join(map(re.escape, (MAPPING, OVERFLOW_PREFIX))))

    @cached_property
    def _claims(self) -> "Claims":
        from benchtui.formats.ascend.readers import Claims

        return Claims()

    def claim(self, file: File) -> Reader | None:
        return self._claims.claim(file)

    def assemble(self, parts: Sequence[Part]) -> list[Dump]:
        from benchtui.formats.ascend import joining

        return joining.assemble(parts)
