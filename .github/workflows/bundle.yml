name: Bundle

on:
  push:
    tags: ["v*"]
  pull_request:
    paths: ["scripts/bundle.py", "scripts/bundling/**", "constraints.txt", ".github/workflows/bundle.yml"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        # A Linux bundle runs only on a glibc as new as its builder's, so take an old one.
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Build, smoke-test and pack
        run: python scripts/bundle.py
      - uses: actions/upload-artifact@v5
        with:
          name: Stepglass-${{ runner.os }}
          path: dist/Stepglass-*
          if-no-files-found: error
