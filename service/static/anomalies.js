// The search of the whole file for faulty readings. It takes longer than a fill, so it runs behind the chart.

import { byId, say } from "./elements.js";
import { fetchWhole } from "./server.js";
import { stepsBetween } from "./stamps.js";
import { asSentence } from "./words.js";

const CELLS_SEARCHED_UNASKED = 300_000;

let search = null; // the one that fits the file as it is now read

// The faults of each series by its id, or null until they are known.
export const foundFaults = () => search?.faults ?? null;

// The kind of fault at each step that lies in one.
export function faultySteps(faults, stamps) {
  const kinds = new Map();
  for (const { start, end, kind } of faults) {
    const [first, stop] = stepsBetween(stamps, start, end);
    for (let step = first; step < stop; step++) kinds.set(step, kind);
  }
  return kinds;
}

export function stopSearch() {
  search?.requests.abort();
  search = null;
  report();
}

// `job` says how the file is read. A search that was begun for the same is kept.
export function searchFor(job, canImpute, cells, onFound) {
  const { max_gap, now, ...options } = job.options;
  const key = JSON.stringify([job.model, options]);
  if (search?.key === key) return;
  stopSearch();
  if (!canImpute) return report("Anomalies are found by a model that fills gaps.");
  const own = (search = { key, requests: new AbortController(), faults: null });

  async function run() {
    report("Looking for anomalies…", { isBusy: true });
    const asked = { ...job, task: "impute", options: { ...options, anomalies: true, fields: "faults" } };
    try {
      const { series } = await fetchWhole(asked, "application/json", own.requests.signal);
      own.faults = new Map(series.map((each) => [String(each.id ?? ""), each.faults ?? []]));
    } catch (failure) {
      if (search === own) report(`Anomalies could not be found. ${asSentence(failure.message)}`, { retry: failure.mayPass && run });
      return;
    }
    if (search !== own) return;
    report("An anomaly is a spike, or a stretch that is frozen, stuck at zero or shifted.");
    onFound();
  }

  if (cells <= CELLS_SEARCHED_UNASKED) run();
  else report("In a file of this size, finding anomalies may take a minute.", { retry: run });
}

function report(text, { isBusy = false, retry = null } = {}) {
  say(byId("search"), ...(text ? [text] : []));
  byId("search").dataset.busy = isBusy;
  Object.assign(byId("find"), { hidden: !retry, onclick: retry || null });
}
