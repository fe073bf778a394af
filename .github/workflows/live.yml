# Asks hosted models afresh, within a budget, and gates on the result.
# Needs the secret OPENROUTER_API_KEY, the variable LIVE_MODELS (such as "haiku sonnet"), and a
# committed baseline for each of those models. Without the variable it does nothing.
name: Live

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
    inputs:
      max_cost:
        description: The most that this run may spend, in US dollars
        default: "2"

permissions:
  contents: read

concurrency:
  group: live

jobs:
  live:
    if: ${{ vars.LIVE_MODELS != '' }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: pyproject.toml
      - run: pip install -e .
      - name: Run and gate
        env:
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
          MODELS_OVERRIDE: ${{ vars.LIVE_MODELS }}
          MAX_COST: ${{ inputs.max_cost || '2' }}
        run: pytest --refresh --gate --max-cost "$MAX_COST" --junitxml=reports/junit.xml
      - name: Write the job summary
        if: ${{ always() && hashFiles('reports/summary.md') != '' }}
        run: cat reports/summary.md >> "$GITHUB_STEP_SUMMARY"
      - name: Keep the report and the replies that were paid for
        uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: live
          path: |
            reports
            fixtures/recordings
