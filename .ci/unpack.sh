#!/bin/sh
# unpack.sh TARBALL DIRECTORY: what the image holds, which is the packed package with its dependencies as locked.
set -eu
mkdir -p "$2"
tar -xzf "$1" -C "$2" --strip-components=1
cp "$(dirname "$0")/../package-lock.json" "$2"
cd "$2"
npm ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
