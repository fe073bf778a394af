"""Files to rows: the only reader of tables."""
