"""The nine core scenarios: hard, realistic prompts with 52 criteria that code decides."""
