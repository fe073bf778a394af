"""How each criterion is decided: one module a scenario, built on `reading`."""
