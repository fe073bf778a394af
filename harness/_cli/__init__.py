"""The `harness` command: a module per subcommand, each with `add_arguments` and `run`."""
