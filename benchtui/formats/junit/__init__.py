"""Test runs: JUnit XML, and the consoles of pytest and ctest."""

from benchtui.formats.junit.format import Junit

__all__ = ["Junit"]
