"""Reruns the tables of docs/accuracy.md: `python -m benchmarks.accuracy DATA [TABLE...]`."""

import argparse
from pathlib import Path

from benchmarks import (
    ablations,
    classification,
    decisions,
    faults,
    forecasting,
    imputation,
    outages,
    small_data,
    suite,
    zero_shot,
)
from benchmarks.harness import Bench

# Each table, and the minutes that each of its models may fit for.
TABLES = {
    "impute-icu": (imputation.icu, 30),
    "impute-icu-saits": (imputation.icu_saits, 20),
    "impute-icu-brief": (imputation.icu_brief, 1),
    "impute-beijing": (imputation.beijing, 30),
    "impute-etth1": (imputation.etth1, 3),
    "classify-mortality": (classification.mortality, 1.5),
    "classify-gait": (classification.gait, 1),
    "classify-falls": (classification.falls, 0.4),
    "classify-archive": (classification.archive, 1),
    "forecast-parking": (forecasting.parking, 2),
    "forecast-metro": (forecasting.metro, 6),
    "forecast-beijing": (forecasting.beijing, 3),
    "forecast-etth1": (forecasting.etth1, 2),
    "small-data": (small_data.run, 0.4),
    "outages": (outages.run, 1),
    "faults": (faults.run, 0),
    "zero-shot-impute": (zero_shot.imputation, 0),
    "zero-shot-forecast": (zero_shot.forecasts, 0),
    "suite": (suite.zero_shot, 0),
    "suite-gaps": (suite.with_gaps, 0),
    "suite-cost": (suite.cost, 0),
    "suite-ablations": (suite.ablations, 0),
    "suite-trained": (suite.trained, 10),
    "totals": (decisions.totals, 0),
    "thresholds": (decisions.thresholds, 0),
    "silences": (decisions.silences, 0),
    "decisions-cost": (decisions.cost, 0),
    "fine-tune": (zero_shot.fine_tuning, 0.5),
    "ablate-uasa": (ablations.uasa, 10),
    "ablate-timeflies": (ablations.timeflies, 10),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("tables", nargs="*", help=f"by default all: {', '.join(TABLES)}")
    parser.add_argument("--minutes", type=float, help="in place of each table's own")
    arguments = parser.parse_args()
    for name in arguments.tables or TABLES:
        run, minutes = TABLES[name]
        print(f"\n{name}", flush=True)
        run(Bench(arguments.data, arguments.minutes or minutes))
