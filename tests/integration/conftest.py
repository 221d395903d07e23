# The search for doctests would import it, and only the integration environment has `gguf`.
collect_ignore = ["gguf_export.py"]
