"""Test runs: JUnit XML, and the consoles of pytest and ctest."""
