"""llama.cpp's llama-bench, as Markdown, JSON, JSON lines or CSV."""

from benchtui.formats.llama_bench.format import LlamaBench

__all__ = ["LlamaBench"]
