# Publishes the report of the committed recordings, prompts and replies included.
# Under Settings > Pages, set the source to GitHub Actions.
name: Pages

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 20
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
      - name: Bring back earlier runs for the report's selector
        uses: actions/cache@v5
        with:
          path: reports/runs
          key: runs-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: runs-
      # Exit status 1 means a failed verdict, which the report is there to show.
      - run: pytest --replay || [ $? -eq 1 ]
      - run: mkdir site && cp reports/report.html site/index.html
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
