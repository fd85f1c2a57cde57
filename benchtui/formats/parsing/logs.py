"""Console logs: what terminals, serial monitors and CI systems put around a program's own lines."""

import re

from benchtui.formats.parsing.lines import LineReader
from benchtui.text import strip_escapes

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,:]\d+)*"
_DATE_AND_CLOCK = rf"(?:\d{{4}}-\d\d-\d\d[T ])?{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
_PREFIXES = (
    rf"{_CLOCK} \[[A-Z]+\] [\w.-]+: \[[^\]\n]*\]",  # Renode
    rf"\[[A-Z][a-z]{{2}} [A-Z][a-z]{{2}} [ \d]\d {_CLOCK} \d{{4}}\]",  # Tera Term
    rf"\[{_DATE_AND_CLOCK}\](?: <[a-z]{{3}}> [\w.-]+:)?",  # minicom, Jenkins, Zephyr
    rf"{_DATE_AND_CLOCK}(?: -?>)?",  # GitHub Actions, Arduino, PlatformIO
    r"\[ *\d+\.\d+(?: +\d+\.\d+)?\]",  # kernel logs, grabserial
    r"[EWIDV] \(\d+\) [\w.-]+:",  # ESP-IDF
    r"\d{1,5}:",  # ctest -V
)
# Anchored on the newline, which the regular expression engine finds much faster than `^`.
_LINE_START = re.compile(rf"\n(?=[\r\[0-9EWIDV])(?:\r(?!\n)|(?:{'|'.join(_PREFIXES)})(?: |(?![^\r\n])))+")


def strip_decoration(text: str) -> str:
    """Strips colours and prefixes from every line, without changing the number of lines."""
    return _LINE_START.sub("\n", "\n" + strip_escapes(text))[1:]


class LogReader(LineReader):
    """Its parser gets each line as the program printed it."""

    def prepare(self, text: str) -> str:
        return strip_decoration(text)
