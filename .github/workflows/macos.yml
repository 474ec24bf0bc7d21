# This workflow has not run yet, and Chimera has never run on macOS. Much of the suite needs Linux (bubblewrap,
# namespaces, /proc), so expect its second job to fail in part. The first job is what a Mac user depends on.
name: macOS

on:
  workflow_dispatch:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  sandbox:
    runs-on: macos-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm run build && npm ci --prefix test/agents
      - name: Ordinary work and the agents' start, in Seatbelt
        run: |
          export PATH="$PWD/test/agents/node_modules/.bin:$PATH"
          chimera="$PWD/bin/chimera.js"
          mkdir ~/project && cd ~/project && git init -q
          git config user.name Test && git config user.email test@example.com
          node "$chimera" doctor || true
          node "$chimera" exec --sandbox require -- zsh -ec 'cat > note <<< text; git add note; git commit -qm Note; if touch ~/escaped; then exit 1; fi'
          node "$chimera" undo
          test ! -e note && test ! -e ~/escaped

  suite:
    runs-on: macos-latest
    timeout-minutes: 60
    continue-on-error: true
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: brew install fish tmux
      # `npm test` would stop at the Debian packages that it cannot install.
      - run: npm run build && npm ci --prefix test/agents && npm ci --prefix test/runners
      - run: npx vitest run
