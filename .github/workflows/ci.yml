name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    # The checks install Debian's packages.
    container:
      image: python:3.11-bookworm
      # Codex's sandbox creates namespaces and mounts, which Docker forbids by default.
      options: --privileged
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # Some tests run the first release, which they take from the history.
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run

  macos:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
        python: ["3.11", "3.15"]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install as the README says, with no compiler
        run: |
          python -m pip install uv
          CC=false CARGO=false uv tool install --python python .
          uv tool dir --bin >> "$GITHUB_PATH"
      - name: Let the real launchd run the daily job
        env:
          DREAMFOLD_MODELS: "off"
        run: |
          git init --bare "$RUNNER_TEMP/memory.git"
          dreamfold init --remote "$RUNNER_TEMP/memory.git"
          dreamfold remember "Prices are stored in cents." --project shop
          dreamfold schedule install --scheduler launchd
          plutil -lint ~/Library/LaunchAgents/local.dreamfold.plist
          for _ in $(seq 60); do
            dreamfold schedule status --json | jq -e .last_run >/dev/null && break
            sleep 2
          done
          dreamfold schedule status --json | jq -e '.last_run and .state == "on"'
          git --git-dir "$RUNNER_TEMP/memory.git" grep "stored in cents" HEAD
          dreamfold schedule remove
      - name: Test
        # With CI empty, a test that needs a program which is not here is skipped.
        run: CI='' make test PYTHON=python
