"""Statistics, the summary, baselines, the gate and stored runs."""
