name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 2 * * *"

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    # --init reaps what the tests kill.
    container:
      image: python:${{ matrix.python }}-bookworm
      options: --init
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: .ci/run

  slow:
    runs-on: ubuntu-latest
    container:
      image: python:3.11-bookworm
      options: --init
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: apt-get update && apt-get install --yes --no-install-recommends chromium
      - run: make test-ui test-slow

  nightly:
    if: github.event_name == 'schedule'
    # No container: PostgreSQL does not run as root.
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        target: [test-handover, test-versions, test-scale, chaos-loss, chaos-checks, chaos-faults]
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: make ${{ matrix.target }}
