#!/usr/bin/env bash
# OpenCode, for the coding agent tests. Nothing here runs it: the tests do, in the sandbox, with no network.
set -euo pipefail
version=1.19.5
folder="$HOME/.cache/threadcrew-tests/opencode"

[ -e "$folder/$version" ] && exit
# The `opencode-ai` package only picks one of these builds, with an install script that runs it.
case "$(uname -m)" in
  aarch64) package=opencode-linux-arm64 ;;
  *) package=opencode-linux-x64-baseline ;;
esac
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel=error \
  "$package@$version"
mkdir -p "$folder/node_modules/.bin"
ln -sf "../$package/bin/opencode" "$folder/node_modules/.bin/opencode"
touch "$folder/$version"
