# The [tool.harness] table in pyproject.toml loads the plugin; naming it here also covers a checkout
# that is run with plugin autoloading turned off.
pytest_plugins = ["harness.plugin", "pytester"]
