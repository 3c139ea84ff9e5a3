#!/usr/bin/env bash
# Slack's own TypeScript types and the compiler, which check every payload that the tests send.
set -euo pipefail
cd "$(dirname "$0")/../../tests/support/slack/oracle"
[ -x node_modules/.bin/tsc ] && exit 0
if ! command -v npm >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends nodejs npm
fi
npm install --omit=dev --no-package-lock --no-audit --no-fund --ignore-scripts
