"""The interactive viewer, on Textual. It lays out what `clarify_env.view` draws."""

import os

# Textual reads this on import. By default it waits 100 ms to tell Esc from the start of an arrow key.
os.environ.setdefault("ESCDELAY", "25")
