# Builds and tries the wheels on real machines. It has not been run yet, and it publishes nothing.
name: wheels
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: python -m pip install cibuildwheel && python -m cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v4
        with: {name: "wheels-${{ matrix.os }}", path: dist/*.whl}
