"""The interactive viewer, on Textual. It lays out what `clarify_env.view` draws."""

import os

# Textual reads these on import. By default it waits 100 ms to tell Esc from the start of an arrow key,
# and up to 17 ms for each frame of an answer.
os.environ.setdefault("ESCDELAY", "25")
os.environ.setdefault("TEXTUAL_FPS", "120")
