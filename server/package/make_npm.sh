#!/bin/sh
# Packs client/js with its types and its manual. Usage: make_npm.sh FOLDER, which then has isoforge-VERSION.tgz.
set -eu
out=$(realpath -m "$1")
cd "$(dirname "$0")/../.."
version=$(sed -n 's/.*ISOFORGE_VERSION "\(.*\)"/\1/p' server/engine/base/version.h)
staged=$(mktemp -d)
trap 'rm -rf "$staged"' EXIT

cp client/js/* "$staged"
cp docs/javascript.md "$staged/README.md"
tests/web/node_modules/.bin/tsc -p tests/web/tsconfig.types.json --outDir "$staged"
mkdir -p "$out"
cd "$staged"
npm pkg set version="$version"
npm pack --silent --pack-destination "$out"
