"""Rough treatment of the whole product. Run each as `python -m trials.NAME`."""
