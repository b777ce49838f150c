// The page's state and controls. Users' text only ever goes in as text.

import { ANOMALOUS, draw, stepAt } from "./chart.js";
import { asCurl, asPython, call } from "./server.js";

const page = Object.fromEntries([...document.querySelectorAll("[id]")].map((element) => [element.getAttribute("id"), element]));
const FAST_PATH_CELLS = 200_000;
// `data` is what the server read or made up, and `shown` the request and answer that are on the chart.
const state = { models: [], file: null, data: null, shown: null, hidden: new Set(), zoom: null, turn: 0 };

const ask = (path, options) => call(path, options, askForKey);
const MEDIA_TYPES = {
  xlsx: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
  parquet: "application/vnd.apache.parquet",
  arrow: "application/vnd.apache.arrow.file",
  feather: "application/vnd.apache.arrow.file",
  jsonl: "application/x-ndjson",
  gz: "application/gzip",
  zip: "application/zip",
};

const post = (task, body, accept = "application/json") =>
  ask(task, { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json", Accept: accept } });
const offer = (select, labels) => select.replaceChildren(...labels.map((label) => new Option(label, label)));
const model = () => state.models[page.model.selectedIndex];

function askForKey(wasWrong) {
  page.key.value = page.login.returnValue = "";
  page.key.placeholder = wasWrong ? "That key was refused" : "";
  page.login.showModal();
  return new Promise((resolve) => (page.login.onclose = () => resolve(page.login.returnValue && page.key.value)));
}

// Runs an action, and shows its error in words. `isLatest` tells it whether another has begun since.
function act(action) {
  return async (event) => {
    event?.preventDefault?.();
    const turn = ++state.turn;
    const isLatest = () => turn === state.turn;
    document.body.ariaBusy = "true";
    const problem = await action(isLatest, event).then(() => "", (error) => error.message);
    if (!isLatest()) return;
    Object.assign(page.error, { textContent: problem, hidden: !problem });
    document.body.ariaBusy = "false";
  };
}

async function start(isLatest) {
  state.models = (await (await ask("models")).json()).models;
  offer(page.model, state.models.map((each) => each.name));
  page.model.selectedIndex = Math.max(state.models.findIndex((each) => each.name === "general-impute"), 0);
  await chooseModel(isLatest);
}

async function chooseModel(isLatest) {
  offer(page.task, model().tasks);
  await load(isLatest);
}

async function load(isLatest) {
  state.data = state.shown = null;
  const given = state.file ? [...new FormData(page.options)].filter(([, value]) => value) : [];
  const query = new URLSearchParams([["model", model().name], ...given]);
  const type = MEDIA_TYPES[state.file?.name.toLowerCase().split(".").pop()] ?? "text/csv";
  const upload = { method: "POST", body: state.file, headers: { "Content-Type": type } };
  const data = await (state.file ? ask(`playground/read?${query}`, upload) : ask(`playground/example?${query}`))
    .then((response) => response.json())
    .catch((error) => {
      page.table.open ||= error.message.includes("--");
      clear();
      throw error;
    });
  if (!isLatest()) return;
  state.data = data;
  offer(page.series, data.series.map((each) => each.id ?? "the file"));
  offer(page.channel, data.channels);
  page["series-label"].hidden = data.series.length === 1;
  await showAll(isLatest);
}

function clear() {
  Plotly.react(page.chart, [], { ...page.chart.layout, annotations: [] }, { displayModeBar: false, responsive: true });
  page.status.textContent = "";
  page.notes.replaceChildren();
}

async function showAll(isLatest) {
  Object.assign(state, { hidden: new Set(), zoom: null });
  await answer(isLatest);
}

async function hide(isLatest, start, stop) {
  const steps = state.data?.series[page.series.selectedIndex].values.length ?? 0;
  for (let step = start; step < Math.min(stop, steps); step++) state.hidden.add(`${step},${page.channel.selectedIndex}`);
  await answer(isLatest);
}

async function answer(isLatest) {
  if (!state.data) throw new Error("There is no data yet: take an example, or open a file.");
  const { channels, freq, notes } = state.data;
  const [task, series, hidden] = [page.task.value, state.data.series[page.series.selectedIndex], new Set(state.hidden)];
  const values = series.values.map((row, step) => row.map((value, channel) => (hidden.size && hidden.has(`${step},${channel}`) ? null : value)));
  const isSmall = values.length * channels.length <= FAST_PATH_CELLS;
  const request = { model: model().name, channels, freq, level: Number(page.level.value), series: [{ ...series, values }] };
  Object.assign(request, !isSmall && { passes: 0 }, isSmall && task === "impute" && { anomalies: true });
  const reply = await (await post(task, { ...request, imputation: task === "classify" })).json();
  if (!isLatest()) return;
  state.shown = { request, task, series, hidden, channels, answer: reply.series[0] };
  page.notes.replaceChildren(...[...new Set([...notes, ...reply.notes])].map((note) => Object.assign(document.createElement("li"), { textContent: note })));
  page.snippet.hidden = true;
  await redraw();
}

async function redraw() {
  if (!state.shown) return;
  const view = { ...state.shown, channel: page.channel.selectedIndex, zoom: state.zoom, drag: page.drag.value };
  page.status.textContent = describe(view);
  await draw(page.chart, view);
  page.chart.removeAllListeners("plotly_selected");
  page.chart.removeAllListeners("plotly_relayout");
  page.chart.on("plotly_selected", (event) => {
    if (event?.range?.x) act((isLatest) => hide(isLatest, ...event.range.x.map((place) => stepAt(view.series, place))))();
  });
  page.chart.on("plotly_relayout", (change) => {
    if (!("xaxis.range[0]" in change || "xaxis.autorange" in change)) return;
    state.zoom = "xaxis.autorange" in change ? null : [change["xaxis.range[0]"], change["xaxis.range[1]"]];
    redraw();
  });
}

// The chart in words, which is also all that a screen reader gets of it.
function describe({ task, series, hidden, answer, channel }) {
  const percent = (share) => `${Math.round(100 * share)}%`;
  const steps = [...series.values.keys()];
  const read = steps.filter((step) => series.values[step][channel] !== null);
  const words = [`${steps.length.toLocaleString()} steps, ${percent(1 - read.length / steps.length)} missing.`];
  const filled = task === "impute" ? answer : answer.imputation;
  const truths = read.filter((step) => hidden.has(`${step},${channel}`));
  if (filled && truths.length) {
    const [truth, at] = [(step) => series.values[step][channel], (field, step) => filled[field][step][channel]];
    const error = truths.reduce((sum, step) => sum + Math.abs(at("values", step) - truth(step)), 0) / truths.length;
    const inside = truths.filter((step) => at("lower", step) <= truth(step) && truth(step) <= at("upper", step));
    words.push(`Of ${truths.length} hidden readings, ${inside.length} are inside the interval; the mean error is ${Number(error.toPrecision(3))}.`);
  }
  if (filled?.anomaly) words.push(`Anomalies: ${read.filter((step) => filled.anomaly[step][channel] > ANOMALOUS).length}.`);
  if (task === "classify") words.push(`It ends as ${answer.label}, at ${percent(answer.probabilities[answer.label])}.`);
  if (task === "forecast") {
    const expected = answer.existence.reduce((sum, row) => sum + row[channel], 0);
    words.push(`About ${Math.round(expected)} readings are expected in the next ${answer.values.length} steps.`);
  }
  return words.join(" ");
}

async function download() {
  if (!state.shown) throw new Error("There is no answer to download yet.");
  const href = URL.createObjectURL(await (await post(state.shown.task, state.shown.request, "text/csv")).blob());
  Object.assign(document.createElement("a"), { href, download: `${state.shown.task}.csv` }).click();
  URL.revokeObjectURL(href);
}

// It is shown as well, since a page that is not on HTTPS or localhost has no clipboard.
function copy(spell) {
  if (!state.shown) return;
  Object.assign(page.snippet, { value: spell(state.shown.task, state.shown.request), hidden: false }).select();
  navigator.clipboard?.writeText(page.snippet.value).catch(() => {});
}

const open = (file) => act((isLatest) => ((state.file = file), load(isLatest)))();

page.model.onchange = act(chooseModel);
page.task.onchange = page.level.onchange = act(answer);
page.series.onchange = page.restore.onclick = act(showAll);
page.channel.onchange = page.drag.onchange = matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
page.options.onsubmit = act(load);
page.hiding.onsubmit = act((isLatest) => hide(isLatest, page.from.valueAsNumber, page.to.valueAsNumber + 1));
page.example.onclick = () => (state.models.length ? open(null) : act(start)());
page.open.onclick = () => Object.assign(page.file, { value: "" }).click();
page.file.onchange = () => page.file.files[0] && open(page.file.files[0]);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => (event.preventDefault(), event.dataTransfer.files[0] && open(event.dataTransfer.files[0]));
page.download.onclick = act(download);
page.curl.onclick = () => copy(asCurl);
page.python.onclick = () => copy(asPython);
act(start)();
