"""Searches for a better system prompt, and checks on held-out cases that it is better."""
