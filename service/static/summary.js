// The chart in words, which is also all that a screen reader gets of it.

import { spell } from "./stamps.js";
import { counted, figure, percent } from "./words.js";

// `faults` are the channel's, or null where they have not been looked for.
export function summarise(shown, channel, faults) {
  const sentences = [
    ofReadings(shown, channel),
    ofTrial(shown.hidden[channel]),
    faults && ofFaults(faults),
    shown.forecast && ofForecast(shown, channel),
    shown.classified && ofClass(shown.classified),
  ];
  return sentences.filter(Boolean).join(" ");
}

function ofReadings({ readings, freq }, channel) {
  const missing = readings.filter((row) => row[channel] === null).length;
  const steps = counted(readings.length, "step") + (/[a-z]/.test(freq ?? "") ? ` of ${freq}` : "");
  return `The series has ${steps}, with ${missing ? percent(missing / readings.length) : "none"} missing.`;
}

function ofTrial({ steps, inside, error }) {
  if (steps.length === 0) return "";
  const hidden = counted(steps.length, "hidden reading");
  if (error === undefined) return `The model was not shown the ${hidden}.`;
  return `Of ${hidden}, ${counted(inside, "is", "are")} inside the interval, and the mean error is ${figure(error)}.`;
}

function ofFaults(faults) {
  return faults.length ? `It has ${counted(faults.length, "anomaly", "anomalies")}.` : "It has no anomalies.";
}

function ofForecast({ forecast, ahead, wholeDays }, channel) {
  const expected = Math.round(forecast.existence.reduce((sum, row) => sum + row[channel], 0));
  const reach = `${counted(ahead.length, "step")} ahead, to ${spell(ahead.at(-1), wholeDays)}`;
  return `The forecast runs ${reach}, and about ${counted(expected, "reading is", "readings are")} expected to arrive.`;
}

function ofClass({ label, probabilities, stale }) {
  const age = stale ? ` Its last reading was ${counted(stale, "step")} before the end.` : "";
  return `It ends as ${label}, with a probability of ${percent(probabilities[label])}.${age}`;
}
