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
      - name: Give the book this repository's address, for students to install from
        run: |
          sed -i "s|^  url: \"\"$|  url: $GITHUB_SERVER_URL/$GITHUB_REPOSITORY|" _config.yml
      - run: .ci/run
        env:
          CONCORD_BROWSER: google-chrome # Ubuntu lets only its sandbox start
      - if: matrix.python == '3.11'
        uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  # Needs Settings > Pages > Source set to "GitHub Actions".
  publish:
    if: github.ref == 'refs/heads/main'
    needs: test
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
