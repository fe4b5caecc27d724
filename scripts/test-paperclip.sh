#!/usr/bin/env bash
# Runs the adapter in the published Paperclip, which is installed in .cache and started on a throwaway database.
set -euo pipefail
cd "$(dirname "$0")/.."

version=2026.916.1
export BULLDOG_TEST_PAPERCLIP=$PWD/.cache/paperclip
if [ "$(cat "$BULLDOG_TEST_PAPERCLIP/installed" 2>/dev/null)" != $version ]; then
  npm install --prefix "$BULLDOG_TEST_PAPERCLIP" --ignore-scripts --no-audit --no-fund "paperclipai@$version"
  echo $version >"$BULLDOG_TEST_PAPERCLIP/installed"
fi
# That brings PostgreSQL, the Node 24 that Paperclip needs and, as root, a network with nothing but loopback.
bash scripts/test-with-services.sh test/paperclip/published.test.ts "$@"
