"""A package that adds a check, a metric, a protocol and a suite."""
