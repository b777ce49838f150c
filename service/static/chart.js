// The chart: its layout, its zoom, and what dragging across it does.

import { byId } from "./elements.js";
import { isDated, stepsBetween } from "./stamps.js";
import { range } from "./thinning.js";
import { asText, color, lowerPanel, upperTraces } from "./traces.js";

const HORIZONS_OF_HISTORY = 7;
const CONFIG = { displayModeBar: false, doubleClick: false, showTips: false };
const chart = byId("chart");
const narrow = matchMedia("(max-width: 40rem)");

let drawn = null; // the arguments of `drawChart`
let zoom = null; // two places on the time axis

// `onSelect` gets the two places between which the user has dragged.
export function drawChart(shown, channel, faults, onSelect) {
  const isFirst = !chart.data;
  if (drawn && isDated(drawn.shown.stamps) !== isDated(shown.stamps)) zoom = null;
  drawn = { shown, channel, faults, onSelect };
  redraw();
  if (isFirst) listen();
}

export function clearChart() {
  drawn = null;
  Plotly.purge(chart);
}

export function zoomTo(places) {
  zoom = places;
  redraw();
}

function redraw() {
  byId("zoom-out").hidden = !zoom;
  if (!drawn) return;
  const { shown, channel, faults } = drawn;
  const steps = stepsInView(shown);
  const lower = lowerPanel(shown, channel, steps);
  const traces = [...upperTraces(shown, channel, steps, faults), ...lower.traces.map((each) => ({ ...each, yaxis: "y2" }))];
  Plotly.react(chart, traces, layout(shown, channel, lower), CONFIG);
}

// With a step to spare on each side, so that lines reach the edges.
function stepsInView({ stamps, ahead }) {
  if (!zoom) return range(ahead.length ? Math.max(stamps.length - HORIZONS_OF_HISTORY * ahead.length, 0) : 0, stamps.length);
  const [first, stop] = stepsBetween(stamps, ...zoom);
  return range(Math.max(first - 1, 0), Math.min(stop + 1, stamps.length));
}

function layout(shown, channel, lower) {
  const axis = { gridcolor: color("line"), zeroline: false, automargin: true };
  const span = zoom ? { range: [...zoom] } : { autorange: true };
  const title = narrow.matches ? undefined : { text: asText(shown.channels[channel]) };
  const labels = narrow.matches && lower.axis.type === "category" ? { ticklabelposition: "inside" } : {};
  const onPaper = { xref: "paper", yref: "paper", xanchor: "left", yanchor: "bottom", showarrow: false };
  return {
    width: chart.clientWidth,
    height: chart.clientHeight,
    xaxis: { ...axis, ...span, anchor: "y2", type: isDated(shown.stamps) ? "date" : "linear" },
    yaxis: { ...axis, domain: [0.3, 1], fixedrange: true, title },
    yaxis2: { ...axis, ...lower.axis, ...labels, domain: [0, 0.21], fixedrange: true, ticks: "" },
    annotations: [{ ...onPaper, text: lower.title, x: 0, y: 0.215 }],
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    margin: { l: 10, r: 10, t: 30, b: 30 },
    font: { color: color("soft"), family: "system-ui, sans-serif" },
    paper_bgcolor: color("card"),
    plot_bgcolor: color("card"),
    dragmode: byId("drag").value || false,
    selectdirection: "h",
    selections: [],
  };
}

function listen() {
  chart.on("plotly_selected", (event) => {
    if (!event?.range?.x) return;
    drawn.onSelect(...event.range.x);
    redraw(); // which lifts the selection
  });
  chart.on("plotly_relayout", (change) => {
    if ("xaxis.range[0]" in change) zoomTo([change["xaxis.range[0]"], change["xaxis.range[1]"]]);
  });
  chart.on("plotly_doubleclick", () => zoomTo(null));
}

// On a touch screen, a chart that took every drag would trap the finger.
if (matchMedia("(pointer: coarse)").matches) byId("drag").value = "";
byId("drag").onchange = redraw;
byId("zoom-out").onclick = () => {
  zoomTo(null);
  byId("drag").focus();
};
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
new ResizeObserver(() => {
  if (drawn && chart.layout.width !== chart.clientWidth) redraw();
}).observe(chart);
