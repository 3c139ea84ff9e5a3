#!/usr/bin/env bash
# The Model Context Protocol's reference servers, which the MCP and approval tests talk to.
set -euo pipefail
version=2026.8.31
folder="$HOME/.cache/threadcrew-tests/mcp-servers"

[ -e "$folder/$version" ] && exit
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel=error \
  "@modelcontextprotocol/server-everything@$version" "@modelcontextprotocol/server-filesystem@$version"
touch "$folder/$version"
