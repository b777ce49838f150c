// Totals by period with their intervals, a page of them at a time.

import { byId, fillTable } from "./elements.js";
import { hasWholeDays, spell } from "./stamps.js";
import { range } from "./thinning.js";
import { figure, percent } from "./words.js";

const PERIODS_A_PAGE = 10;

let listed = null;
let first = 0;

export function showTotals(shown, channel) {
  const totals = (shown?.forecast ?? shown?.filled)?.totals;
  byId("totals-card").hidden = !totals;
  if (!totals) return;
  if (totals.start.length !== listed?.totals.start.length) first = 0;
  listed = { totals, channel, level: shown.level, wholeDays: hasWholeDays(totals.start) };
  byId("totals-title").textContent = `Totals of ${shown.channels[channel]}`;
  turnPage(0);
}

function turnPage(pages) {
  const { totals, channel, level, wholeDays } = listed;
  const count = totals.start.length;
  const wanted = first + pages * PERIODS_A_PAGE;
  if (wanted >= 0 && wanted < count) first = wanted;
  const stop = Math.min(first + PERIODS_A_PAGE, count);

  const rows = range(first, stop).map((period) => {
    const [total, lower, upper] = [totals.values, totals.lower, totals.upper].map((field) => field[period][channel]);
    const interval = lower === upper ? "exact" : `${figure(lower)} to ${figure(upper)}`;
    return [spell(totals.start[period], wholeDays), figure(total), total === null ? "" : interval];
  });
  fillTable(byId("periods"), ["From", "Total", `${percent(level)} interval`], rows);
  byId("paging").hidden = count <= PERIODS_A_PAGE;
  byId("earlier").ariaDisabled = String(first === 0);
  byId("later").ariaDisabled = String(stop === count);
  byId("page-place").textContent = `${first + 1} to ${stop} of ${count.toLocaleString("en")}`;
}

byId("earlier").onclick = () => turnPage(-1);
byId("later").onclick = () => turnPage(1);
