"""Answers as text: cells, column layout, and the reports that commands print and the app copies."""
