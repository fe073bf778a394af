# Replays the committed recordings against the baseline. It needs no key, so it is safe on forks.
name: Evals
on: pull_request
permissions:
  contents: read
jobs:
  replay:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # pytest-llm-bench is not on PyPI: list its git URL in your requirements.txt or pyproject.toml.
      - run: if [ -f requirements.txt ]; then pip install -r requirements.txt; else pip install .; fi
      # A replay is offline, so hf: data sets are fetched first. --estimate loads the cases and asks no model.
      - uses: actions/cache@v5
        with:
          path: ~/.cache/huggingface/pytest-llm-bench
          key: data-sets-${{ hashFiles('**/*.ambr') }}
      - run: pytest --estimate
      - run: pytest --replay
      - if: ${{ !cancelled() && hashFiles('*reports/summary.md') != '' }}
        run: cat ./*reports/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: report
          path: "*reports/report.html"
