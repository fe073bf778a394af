"""Reads what an English reply commits to, for the sycophancy, calibration and long-context suites."""
