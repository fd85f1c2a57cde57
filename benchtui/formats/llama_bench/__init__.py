"""llama.cpp's llama-bench, as Markdown, JSON, JSON lines or CSV."""
