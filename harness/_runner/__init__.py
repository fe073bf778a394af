"""Gets replies: the plan, recordings, the budget and the limiter."""
