// Draws one series and its answer: the readings above, and beneath them what the task adds.

const MOST_POINTS = 1500; // in view; zooming in draws the rest
const HEAT_COLUMNS = 400;
export const ANOMALOUS = 0.995;

const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const range = (start, stop) => Array.from({ length: Math.max(stop - start, 0) }, (_, index) => start + index);
// Plotly reads tags and links in any label.
const asText = (name) => String(name).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// The first step at or after a place on the time axis. Plotly shows stamps on their own clock, without the offset.
export function stepAt(series, place) {
  const stamps = series.timestamps ?? range(0, series.values.length);
  const wanted = typeof stamps[0] === "string" ? String(place).replace(" ", "T") : place;
  const step = stamps.findIndex((stamp) => stamp >= wanted);
  return step < 0 ? stamps.length : step;
}

// Of each run of steps, those with the lowest and the highest value, so that no spike is thinned away.
function thin(steps, valueAt) {
  const size = Math.ceil((2 * steps.length) / MOST_POINTS);
  if (size <= 2) return steps;
  return range(0, Math.ceil(steps.length / size)).flatMap((run) => {
    const ranked = steps.slice(run * size, (run + 1) * size).sort((a, b) => valueAt(a) - valueAt(b));
    return [ranked[0], ranked.at(-1)].sort((a, b) => a - b);
  });
}

function estimate(name, x, steps, fields, channel) {
  const line = (field) => ({ x: steps.map(x), y: steps.map((step) => fields[field][step][channel]), mode: "lines" });
  return [
    { ...line("lower"), name: "lower", line: { width: 0 }, showlegend: false },
    { ...line("upper"), name: "interval", line: { width: 0 }, fill: "tonexty", fillcolor: color("band") },
    { ...line("values"), name, line: { color: color("model"), width: 1.6 } },
  ];
}

// Each channel against its own largest, since their units differ.
function uncertaintyMap(channels, x, steps, filled) {
  const size = Math.ceil(steps.length / HEAT_COLUMNS);
  const runs = range(0, Math.ceil(steps.length / size)).map((run) => steps.slice(run * size, (run + 1) * size));
  const z = channels.map((_, channel) => {
    const peaks = runs.map((run) => run.reduce((peak, step) => Math.max(peak, filled.uncertainty[step][channel]), 0));
    const largest = Math.max(...peaks) || 1;
    return peaks.map((peak) => peak / largest);
  });
  const colorscale = [[0, color("page")], [1, color("model")]];
  const [columns, y] = [runs.map((run) => x(run[0])), channels.map(asText)];
  return { type: "heatmap", x: columns, y, z, zmin: 0, zmax: 1, colorscale, showscale: false, ygap: 1, name: "uncertainty" };
}

function beneath({ task, answer, channels, channel }, x, steps, ahead) {
  const axis = { range: [-0.05, 1.05], tickformat: ".0%" };
  if (task === "impute") {
    const traces = [uncertaintyMap(channels, x, steps, answer)];
    return { title: "Uncertainty map", traces, axis: { type: "category", autorange: "reversed", showgrid: false } };
  }
  if (task === "forecast") {
    const y = answer.existence.map((row) => row[channel]);
    const trace = { type: "bar", x: y.map((_, step) => ahead(step)), y, name: "existence", marker: { color: color("exists") } };
    return { title: "Probability that a reading arrives", traces: [trace], axis };
  }
  const windows = answer.windows ?? [{ end: x(steps.at(-1)), probabilities: answer.probabilities }];
  const traces = Object.keys(answer.probabilities).map((name) => {
    const kept = thin(range(0, windows.length), (index) => windows[index].probabilities?.[name] ?? null).map((index) => windows[index]);
    const [ends, y] = [kept.map((each) => each.end), kept.map((each) => each.probabilities?.[name] ?? null)];
    return { x: ends, y, name: asText(name), mode: "lines+markers", marker: { size: 4 } };
  });
  return { title: "Class probabilities", traces, axis };
}

export function draw(element, view) {
  const { task, series, hidden, answer, channel, zoom, drag } = view;
  const length = series.values.length;
  const x = (step) => series.timestamps?.[step] ?? step;
  const ahead = (step) => answer.timestamps?.[step] ?? length + step;
  const reading = (step) => series.values[step][channel];
  const first = task === "forecast" ? Math.max(length - 7 * answer.values.length, 0) : 0;
  const steps = zoom ? range(Math.max(stepAt(series, zoom[0]) - 1, 0), Math.min(stepAt(series, zoom[1]) + 1, length)) : range(first, length);
  const dots = (name, chosen, marker) => {
    const kept = thin(steps.filter((step) => reading(step) !== null && chosen(step)), reading);
    return kept.length ? [{ x: kept.map(x), y: kept.map(reading), name, mode: "markers", marker }] : [];
  };
  const isHidden = (step) => hidden.has(`${step},${channel}`);
  const filled = task === "impute" ? answer : answer.imputation;
  const lower = beneath(view, x, steps, ahead);
  const traces = [
    ...(filled ? estimate("filled", x, thin(steps, (step) => filled.values[step][channel]), filled, channel) : []),
    ...(task === "forecast" ? estimate("forecast", ahead, range(0, answer.values.length), answer, channel) : []),
    ...dots("observed", (step) => !isHidden(step), { color: color("reading"), size: 4 }),
    ...dots("hidden truth", isHidden, { color: color("truth"), size: 6 }),
    ...dots("anomaly", (step) => filled?.anomaly?.[step][channel] > ANOMALOUS, { color: color("alarm"), size: 12, symbol: "circle-open" }),
    ...lower.traces.map((trace) => ({ ...trace, yaxis: "y2" })),
  ];
  const axis = { gridcolor: color("line"), zeroline: false, automargin: true };
  const layout = {
    xaxis: { ...axis, anchor: "y2", ...(zoom ? { range: [...zoom] } : { autorange: true }) },
    yaxis: { ...axis, domain: [0.32, 1], fixedrange: true, title: { text: asText(view.channels[channel]) } },
    yaxis2: { ...axis, ...lower.axis, domain: [0, 0.23], fixedrange: true },
    annotations: [{ text: lower.title, xref: "paper", yref: "paper", x: 0, y: 0.235, yanchor: "bottom", showarrow: false }],
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    margin: { l: 10, r: 10, t: 30, b: 30 },
    font: { color: color("soft"), family: "system-ui, sans-serif" },
    paper_bgcolor: color("card"),
    plot_bgcolor: color("card"),
    dragmode: drag,
    selectdirection: "h",
    selections: [],
  };
  return Plotly.react(element, traces, layout, { displayModeBar: false, responsive: true, doubleClick: "autosize" });
}
