"""Run folders: written as episodes end, resumed after a kill, and read with no model."""
