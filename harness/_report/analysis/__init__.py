"""Explains a stored run, of pytest or of the optimizer, and exports it."""
