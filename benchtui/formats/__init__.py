"""A module or package for each producer, and the one list of them."""

from benchtui.formats.base import Format, Options
from benchtui.formats.lemonade.bench import LemonadeBench
from benchtui.formats.lemonade.cache import LemonadeCache
from benchtui.formats.rpp.format import Rpp
from benchtui.formats.tflm.format import Tflm

# The first to claim a file has it.
FORMATS: tuple[type[Format], ...] = (
    LemonadeCache,
    LemonadeBench,
    Rpp,
    Tflm,
)


def all_formats(options: Options | None = None) -> list[Format]:
    return [known(options or Options()) for known in FORMATS]
