name: Test and publish the book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          # The last is python3. The wheel is checked on the first, the newest that concord supports.
          python-version: |
            3.14
            ${{ matrix.python }}
          cache: pip
      - run: .ci/run
        env:
          CONCORD_BROWSER: google-chrome # Ubuntu lets only its sandbox start

  # It does not wait for the tests, which an edited book need not pass.
  # Needs Settings > Pages > Source set to "GitHub Actions".
  publish:
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      contents: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
          cache: pip
      - name: Give the book this repository's address, for students to install from
        run: |
          sed -i "s|^  url: \"\"$|  url: $GITHUB_SERVER_URL/$GITHUB_REPOSITORY|" _config.yml
      - run: pip install --constraint requirements.txt ".[files]"
      - run: concord build --strict
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html
      - id: deploy
        uses: actions/deploy-pages@v5
