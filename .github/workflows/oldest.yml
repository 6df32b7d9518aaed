# Checks the lower bounds in pyproject.toml.
name: Test the oldest versions

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  oldest:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: make oldest
