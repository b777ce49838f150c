// Plotly's traces for one series: the readings and estimates above, and beneath them what the task adds.

import { inRuns, range, thin } from "./thinning.js";

const MAP_COLUMNS = 400;
const CLASS_COLORS = ["exists", "time", "truth", "reading", "alarm", "model"];
const SHARES = { range: [-0.05, 1.05], tickformat: ".0%", nticks: 3 };

export const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Plotly reads tags and links in any label.
export const asText = (name) => String(name).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// `steps` are those in view, and `faults` has the kind of each faulty step.
export function upperTraces(shown, channel, steps, faults) {
  const { stamps, readings, filled, forecast } = shown;
  const hidden = new Set(shown.hidden[channel].steps);
  const reading = (step) => readings[step][channel];
  const read = steps.filter((step) => reading(step) !== null);

  function dots(name, chosen, marker, textOf) {
    const kept = thin(read.filter(chosen), reading);
    if (kept.length === 0) return [];
    const x = kept.map((step) => stamps[step]);
    return [{ name, x, y: kept.map(reading), text: textOf && kept.map(textOf), mode: "markers", marker }];
  }

  const ring = { color: color("alarm"), size: 11, symbol: "circle-open" };
  return [
    ...(filled ? estimate("filled", stamps, steps, filled, channel) : []),
    ...(forecast ? estimate("forecast", shown.ahead, range(0, shown.ahead.length), forecast, channel) : []),
    ...dots("observed", (step) => !hidden.has(step), { color: color("reading"), size: steps.length > 2000 ? 3 : 4 }),
    ...dots("hidden truth", (step) => hidden.has(step), { color: color("truth"), size: 6 }),
    ...dots("anomaly", (step) => faults.has(step), ring, (step) => faults.get(step)),
  ];
}

export function lowerPanel(shown, channel, steps) {
  if (shown.forecast) return existence(shown, channel);
  return shown.classified?.windows || !shown.filled ? probabilities(shown) : uncertaintyMap(shown, steps);
}

function estimate(name, stamps, steps, fields, channel) {
  const at = (field) => (step) => fields[field][step][channel];
  const kept = thin(steps, at("lower"), at("upper"));
  const x = kept.map((step) => stamps[step]);
  const line = (field) => ({ x, y: kept.map(at(field)), mode: "lines" });
  return [
    { ...line("lower"), name: "lower", line: { width: 0 }, showlegend: false },
    { ...line("upper"), name: "interval", line: { width: 0 }, fill: "tonexty", fillcolor: color("band") },
    { ...line("values"), name, line: { color: color("model"), width: steps.length > 2000 ? 0.8 : 1.6 } },
  ];
}

// Each channel is set against its own largest, since their units differ.
function uncertaintyMap({ channels, stamps, filled }, steps) {
  const runs = inRuns(steps, MAP_COLUMNS);
  const z = channels.map((_, channel) => {
    const peaks = runs.map((run) => run.reduce((peak, step) => Math.max(peak, filled.uncertainty[step][channel]), 0));
    const largest = Math.max(...peaks) || 1;
    return peaks.map((peak) => peak / largest);
  });
  const map = {
    type: "heatmap",
    name: "uncertainty",
    x: runs.map((run) => stamps[run[run.length >> 1]]),
    y: channels.map(asText),
    z,
    zmin: 0,
    zmax: 1,
    colorscale: [[0, color("page")], [1, color("model")]],
    showscale: false,
    ygap: 1,
  };
  return { title: "Uncertainty map", traces: [map], axis: { type: "category", autorange: "reversed", showgrid: false } };
}

function existence({ ahead, forecast }, channel) {
  const y = forecast.existence.map((row) => row[channel]);
  const bars = { type: "bar", name: "existence", x: ahead, y, marker: { color: color("exists") }, showlegend: false };
  return { title: "Probability that a reading arrives", traces: [bars], axis: SHARES };
}

function probabilities({ stamps, classified }) {
  const windows = classified.windows ?? [{ end: stamps.at(-1), probabilities: classified.probabilities }];
  const traces = Object.keys(classified.probabilities).map((name, order) => {
    const share = (place) => windows[place].probabilities?.[name] ?? null;
    const kept = thin(range(0, windows.length), share);
    const x = kept.map((place) => windows[place].end);
    const marker = { size: 5, color: color(CLASS_COLORS[order % CLASS_COLORS.length]) };
    return { name: asText(name), x, y: kept.map(share), mode: "lines+markers", marker, line: { color: marker.color } };
  });
  return { title: "Class probabilities, window by window", traces, axis: SHARES };
}
