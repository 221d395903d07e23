"""`python -m benchmarks [NAME ...]` runs the named benchmarks, or all, and prints a Markdown table."""

import os
import sys
import tempfile
from importlib import import_module

NAMES = ("adaptive", "sampler", "client", "saturation", "replay", "features", "commands")

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {min(unknown)!r}. Choose from: {', '.join(NAMES)}.")

print("| What | Measured | Target |\n|---|---|---|")
with tempfile.TemporaryDirectory() as os.environ["CLARIFY_CACHE_DIR"]:  # Cold, and not the user's own.
    for name in sys.argv[1:] or NAMES:
        for result in import_module(f"benchmarks.{name}").measure():
            print("|", " | ".join(result), "|", flush=True)
