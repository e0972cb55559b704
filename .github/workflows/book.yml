name: Test and publish the book

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: bash .ci/run
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  package:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: windows-latest, python: "3.13"}
          - {os: macos-latest, python: "3.14"}
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - run: python -m pip install --only-binary ":all:" -c constraints.txt -e ".[book,test,dask]"
      - run: python -m pytest tests --ignore tests/test_browser.py --ignore tests/test_notebooks.py

  # This needs, once: Settings > Pages > Build and deployment > Source > GitHub Actions.
  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
