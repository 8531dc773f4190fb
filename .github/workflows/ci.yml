name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: rust:1.95-bookworm
      # The tests mount Debian roots and boot systemd. Their overlays cannot lie on the container's own.
      options: --privileged --init --volume /root/.cache
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
        env:
          SALTERN_TEST_TOOLS: /root/.cache/saltern-test-tools
