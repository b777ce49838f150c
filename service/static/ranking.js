// The series that most need a look: those with the most gaps, or the most anomalies.

import { byId, fillTable, keepingFocus, linkButton } from "./elements.js";
import { percent } from "./words.js";

const SERIES_LISTED = 6;

// `faults` is null until they are known. `onChoose` gets an id.
export function showRanking(table, faults, onChoose) {
  byId("ranking-card").hidden = !table?.ids;
  if (!table?.ids) return;
  const isOne = table.ids.length === 1;
  byId("ranking-title").textContent = isOne ? "Gaps and anomalies" : "Series with the most";
  byId("rank-by").hidden = isOne;

  const series = table.ids.map((id, place) => ({
    id,
    isShown: place === table.shown,
    gaps: table.missing[place] / table.cells[place],
    anomalies: faults?.get(id)?.length ?? 0,
  }));
  const measure = byId("rank-by").value;
  series.sort((one, other) => other[measure] - one[measure] || other.gaps - one.gaps);
  const rows = series.slice(0, SERIES_LISTED).map(({ id, isShown, gaps, anomalies }) => [
    isOne ? "All channels" : Object.assign(linkButton(id, () => onChoose(id)), { ariaCurrent: String(isShown) }),
    percent(gaps),
    faults ? anomalies.toLocaleString("en") : "–",
  ]);
  keepingFocus(byId("ranking"), () => fillTable(byId("ranking"), [isOne ? "" : "Series", "Missing", "Anomalies"], rows));
}
