name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # Not .ci/run, which allows no skip: the providers' recordings are not in the repository.
      - run: python3 scripts/test.py
      - name: Style, types and import contracts
        run: |
          .venv/bin/ruff check .
          .venv/bin/ruff format --check .
          .venv/bin/mypy -p stepglass
          .venv/bin/lint-imports
