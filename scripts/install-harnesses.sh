#!/usr/bin/env bash
# Installs the pinned harnesses in the given folder. Its node_modules/.bin also gets a Node 24, which some of them
# need: the one at hand if that is new enough, and otherwise conda-forge's.
set -euo pipefail
pins=$(dirname "$0")/../test/harnesses/package.json
folder=$1
if cmp -s "$pins" "$folder/installed.json" && [ -x "$folder/node_modules/.bin/node" ]; then exit 0; fi
mkdir -p "$folder"

node=$(node -p process.execPath)
if (($(node -p 'parseInt(process.versions.node)') < 24)); then
  node=$folder/node/bin/node
  if [ ! -x "$node" ]; then
    command -v micromamba >/dev/null || { echo "The harness tests need Node 24, or micromamba to fetch it." >&2; exit 1; }
    micromamba create --yes --quiet --prefix "$folder/node" --channel conda-forge nodejs=24
  fi
fi

cp "$pins" "$folder"
# Grok unpacks itself into GROK_HOME as it is installed.
GROK_HOME=$folder/grok PATH=$(dirname "$node"):$PATH npm install --prefix "$folder" --no-audit --no-fund
ln -sf "$node" "$folder/node_modules/.bin/node"
cp "$pins" "$folder/installed.json"
