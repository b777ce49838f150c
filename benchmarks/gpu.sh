#!/bin/sh
# Tests and times the engines on a host with torch, numpy and onnxruntime but no package index.
# $1 is a folder of wheels for what else it lacks; docs/performance.md lists them.
set -eu
site=$(mktemp -d)
trap 'rm -r "$site"' EXIT
[ -z "${1:-}" ] || python3 -m pip install --quiet --no-index --no-deps --target "$site" "$1"/*.whl
cp -R gapcast benchmarks tests/engines/test_engines.py "$site"
cp -R models training "$site/gapcast"
cd "$site"
python3 -m pytest -q -rs test_engines.py
python3 -m benchmarks.engines
