#!/usr/bin/env bash
# `make check-install`: a wheel and a git URL each install, and run outside the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export APPLEBOT_VERIFY_OFFLINE=1 APPLEBOT_VERIFY_CACHE_DIR="$scratch/cache"
echo '17.166.20.5 - - [20/Oct/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "Applebot"' > log

try() {
    "${PYTHON:-python3}" -m venv "$1"
    "$1/bin/pip" install --quiet "$2"
    "$1/bin/applebot-verify" check 17.166.20.5
    "$1/bin/python" -m applebot_verify report log --html -o report.html
    grep -q '<svg' report.html
}

try from-git "applebot-verify[all] @ git+file://localhost$checkout"
from-git/bin/python -c 'from applebot_verify import django, fastapi, flask, metrics, serve'
from-git/bin/pip wheel --quiet --no-deps "$checkout"
try from-wheel ./applebot_verify-*.whl  # with no extras
