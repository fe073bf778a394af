# The project's own lint, types and tests.
name: Tests

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # one test runs the code of release 0.1
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: pyproject.toml
      - run: pip install -e ".[dev,clients]"
      - run: npm install --no-package-lock
        working-directory: tests/node
      - run: ruff check . && ruff format --check . && mypy
      - run: pytest tests -n auto
      - run: pytest tests/clients -n auto
