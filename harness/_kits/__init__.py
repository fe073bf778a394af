"""Questions, IFEval and notes, for the suites."""
