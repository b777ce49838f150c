#!/bin/sh
# Tests and times the engines and training on a GPU host with torch and numpy but no package index.
# $1 is a folder of wheels for what else it lacks; docs/performance.md lists them.
set -eu
site=$(mktemp -d)
trap 'rm -r "$site"' EXIT
[ -z "${1:-}" ] || python3 -m pip install --quiet --no-index --no-deps --no-compile --target "$site" "$1"/*.whl
cp -R gapcast benchmarks tests/engines/test_engines.py "$site"
cp -R models training "$site/gapcast"
cd "$site"
status=0
GAPCAST_TEST_CUDA=1 python3 -m pytest -q --tb=short -k cuda test_engines.py || status=$?
python3 -m benchmarks.engines
python3 -m benchmarks.devices
exit $status
