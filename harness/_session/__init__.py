"""The plan, the conversation loop and grading, without pytest."""
