"""What people who write evals use: marks, the client and YAML files."""
