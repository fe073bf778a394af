"""Folding, sentences, numbers and negation, each read in one place."""
