"""The hooks behind `harness.plugin`, a module for each stage of a run."""
