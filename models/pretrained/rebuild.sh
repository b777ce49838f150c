#!/bin/sh
# Rebuilds the shipped bundles. The general ones need no data. The others need the folder of public data in $1;
# docs/accuracy.md says where it comes from.
set -eu
here=$(dirname "$0")
# A run that was stopped goes on from here. Empty it to start afresh.
saved="$here/../../benchmarks/work/checkpoints"
mkdir -p "$saved"

python -m gapcast.training.pretraining impute "$here/general-impute" 80000 "$saved/impute.pt"
python -m gapcast.training.pretraining forecast "$here/general-forecast" 23000 "$saved/forecast.pt"
[ -n "${1:-}" ] || exit 0

gapcast train classify "$1/gait.csv" --id window --time step --label mode \
    --config "$here/gait.toml" --out "$here/gait" --overwrite

gapcast train forecast "$1/parking.csv" --id SystemCodeNumber --channels Occupancy --non-negative Occupancy \
    --model timeflies --window 672 --horizon 48 --config "$here/parking.toml" --out "$here/parking" --overwrite
