// Stretches that are hidden from the model as a trial. They are typed in the axis's own terms, or dragged on the chart.

import { byId, element, say } from "./elements.js";
import { isDated, spell, stepsBetween } from "./stamps.js";

const MOST_STRETCHES = 50; // as many as the server takes
const SUGGESTED = { from: 0.45, to: 0.55 }; // of the way along, so that the fields begin with a stretch to adjust

let stretches = [];

export const stretchesOf = (series) => stretches.filter((each) => each.series === series);

// With no series, those of all.
export function forgetStretches(series) {
  stretches = stretches.filter((each) => series !== undefined && each.series !== series);
}

export function listStretches(series) {
  const own = stretchesOf(series);
  byId("hidden-card").hidden = own.length === 0;
  byId("stretches").replaceChildren(...own.map((each) => element("li", {}, each.words)));
}

export function fitStretchFields({ stamps, wholeDays }) {
  const type = isDated(stamps) ? (wholeDays ? "date" : "datetime-local") : "number";
  for (const [id, share] of Object.entries(SUGGESTED)) {
    const field = byId(id);
    if (field.type !== type) Object.assign(field, { value: "", type });
    field.value ||= asFieldValue(stamps[Math.floor(share * stamps.length)], wholeDays);
  }
  refuse();
}

export function clearStretchFields() {
  byId("stretch").reset();
}

// The two ends that are typed, or null after saying why they are no stretch of the series.
export function typedStretch(shown) {
  const [start, end] = [byId("from").value, byId("to").value];
  const dated = isDated(shown.stamps);
  if (!start || !end) return refuse(`Give both ends of the stretch${dated && !shown.wholeDays ? ", each with its time" : ""}.`);
  if (dated ? start > end : Number(start) > Number(end)) return refuse("The stretch ends before it begins.");
  const [first, stop] = stepsBetween([...shown.stamps, ...shown.ahead], start, end);
  if (first >= stop) return refuse(`That stretch has no step of the series, which runs ${span(shown, 0, shown.stamps.length)}.`);
  refuse();
  return [start, end];
}

// Says whether it was hidden, and shows why if it was not.
export function hideStretch(shown, channel, start, end) {
  const { id, channels, stamps, readings, wholeDays } = shown;
  const [first, stop] = stepsBetween(stamps, start, end);
  const isRead = (row) => row[channel] !== null;
  const inside = readings.slice(first, stop).filter(isRead).length;
  if (inside === 0) return refuse(`That stretch has no reading of ${channels[channel]} to hide.`);
  if (channels.length === 1 && inside === readings.filter(isRead).length) {
    return refuse("That stretch has all of the readings, and the model needs some to go by.");
  }
  if (stretchesOf(id).length === MOST_STRETCHES) return refuse(`At most ${MOST_STRETCHES} stretches can be hidden.`);

  const words = `${channels[channel]}, ${span(shown, first, stop)}`;
  stretches.push({ series: id, channel: channels[channel], start: stamps[first], end: stamps[stop - 1], words });
  byId("from").value = asFieldValue(stamps[first], wholeDays);
  byId("to").value = asFieldValue(stamps[stop - 1], wholeDays);
  refuse();
  return true;
}

function span({ stamps, wholeDays }, first, stop) {
  return `from ${spell(stamps[first], wholeDays)} to ${spell(stamps[stop - 1], wholeDays)}`;
}

// A field holds milliseconds at most.
function asFieldValue(stamp, wholeDays) {
  return spell(stamp, wholeDays).replace(" ", "T").slice(0, 23);
}

// With no reason, the last one is taken down.
function refuse(...reason) {
  say(byId("stretch-error"), ...reason);
  for (const field of [byId("from"), byId("to")]) field.ariaInvalid = String(reason.length > 0);
  return null;
}
