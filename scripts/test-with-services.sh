#!/usr/bin/env bash
# Runs `npm test` with the suites that it skips on a bare machine: real harnesses, PostgreSQL, installation and
# the longest cases.
# Arguments name the test files to run. As root, the tests get a network with nothing but loopback.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ -z "${BULLDOG_TEST_HARNESSES:-}" ]; then
  npm run --silent build
  mkdir -p .cache/harnesses
  BULLDOG_TEST_HARNESSES=$(cd .cache/harnesses && pwd -P)
  export BULLDOG_TEST_HARNESSES
  bash scripts/install-harnesses.sh "$BULLDOG_TEST_HARNESSES"
  BULLDOG_TEST_ACTIONLINT=$(PATH=$PATH:$PWD/.cache/actionlint/bin command -v actionlint || true)
  if [ -z "$BULLDOG_TEST_ACTIONLINT" ] && command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$PWD/.cache/actionlint" --channel conda-forge actionlint
    BULLDOG_TEST_ACTIONLINT=$PWD/.cache/actionlint/bin/actionlint
  fi
  export BULLDOG_TEST_ACTIONLINT
  if [ $# = 0 ] || [[ $* = *deploy* ]]; then
    export BULLDOG_TEST_KUBERNETES=$PWD/.cache/kubernetes/bin
    bash scripts/install-kubernetes.sh "$PWD/.cache/kubernetes"
  fi
  # This suite needs the npm registry, so it runs before the network goes.
  [ $# != 0 ] || BULLDOG_TEST_INSTALL=1 npx vitest run test/install
  if unshare --net true 2>/dev/null; then
    exec unshare --net bash -c 'ip link set lo up && exec bash "$@"' bash scripts/test-with-services.sh "$@"
  fi
fi

PATH=$PATH:$(compgen -G '/usr/lib/postgresql/*/bin' | sort -V | tail -n 1)
data=$(mktemp -d)
as_owner=()
if [ "$(id -u)" = 0 ]; then
  chown postgres "$data"
  as_owner=(runuser -u postgres -- env -C /)
fi
port=$(node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(String(s.address().port)); s.close() })')
"${as_owner[@]}" initdb --pgdata "$data" --username bulldog --auth trust --encoding UTF8 --no-locale --no-sync >/dev/null
trap '"${as_owner[@]}" pg_ctl stop --silent --pgdata "$data" --mode immediate; rm -rf "$data"' EXIT
"${as_owner[@]}" pg_ctl start --silent --wait --pgdata "$data" --log "$data/log" -o "-p $port -h 127.0.0.1 -k $data"

[ ! -x /usr/sbin/sshd ] || export BULLDOG_TEST_SSHD=1
BULLDOG_TEST_SLOW=1 BULLDOG_TEST_POSTGRES=postgres://bulldog@127.0.0.1:$port/postgres npm test -- "$@"
