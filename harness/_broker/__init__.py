"""Recordings, the budget, the limiter, batches and secrets."""
