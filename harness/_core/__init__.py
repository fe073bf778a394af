"""Plain frozen data, errors, and small helpers for files and text."""
