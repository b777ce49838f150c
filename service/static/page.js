// Ties the page together. Any change sends all that the controls say, and all that is drawn comes from that one reply.

import { advise, pointAt } from "./advice.js";
import { faultySteps, foundFaults, searchFor, stopSearch } from "./anomalies.js";
import { clearChart, drawChart, zoomTo } from "./chart.js";
import { showClasses } from "./classes.js";
import { forgetRoles, keepSeriesApart, roleOptions, showColumns } from "./columns.js";
import { byId, element, linkButton, offer, say } from "./elements.js";
import { chosenModel, chosenTask, hasModels, offerModels, offerTasks } from "./models.js";
import { whenFileArrives } from "./opening.js";
import { countOptions, fileOptions, jobOptions, resetOptions } from "./options.js";
import { showRanking } from "./ranking.js";
import { Failure, fetchExample, fetchModels, fetchSeries } from "./server.js";
import { hasWholeDays } from "./stamps.js";
import * as stretches from "./stretches.js";
import { summarise } from "./summary.js";
import { offerTakeaway, resetContents } from "./takeaway.js";
import { showTotals } from "./totals.js";
import { counted } from "./words.js";

const DEFAULT_LEVEL = 0.9;

const state = {
  file: null, // null asks for a new example
  exampleOf: null, // the model that the file was made up for, unless it is the user's
  series: null, // the id and the channel's name that are wanted, which outlast a change of model
  channel: null,
  table: null, // how the server read the file
  shown: null, // the series on the chart, with its answer
  requests: new AbortController(),
};

// Asking

// A request that is still under way is dropped only because this one asks for all that it did, and the change too.
async function refresh() {
  state.requests.abort();
  const { signal } = (state.requests = new AbortController());
  document.body.ariaBusy = "true";
  try {
    const reply = await ask(signal);
    if (signal.aborted) return;
    showReply(reply);
  } catch (failure) {
    if (signal.aborted) return;
    if (!(failure instanceof Failure)) reportError(failure);
    showFailure(failure);
  }
  document.body.ariaBusy = "false";
}

async function ask(signal) {
  if (!hasModels()) offerTasks(await fetchModels(signal));
  offerModels();
  const model = chosenModel();
  // A trained model needs an example on its own channels.
  if (!state.file || (state.exampleOf && state.exampleOf !== model.name && model.channels.length)) {
    const example = await fetchExample(model.name, signal);
    signal.throwIfAborted();
    startOn(example, model.name);
  }
  countOptions();
  offerJob();
  const { task, options } = currentJob();
  const hidden = stretches.stretchesOf(state.series).map(({ channel, start, end }) => ({ channel, start, end }));
  const choice = state.series === null ? {} : { series: state.series, hide: JSON.stringify(hidden) };
  return fetchSeries(state.file, { task, model: model.name, ...options, ...choice }, signal);
}

function currentJob(asked = jobOptions()) {
  const options = { ...roleOptions(), ...fileOptions(), ...asked };
  return { task: chosenTask(), model: chosenModel().name, file: state.file, type: state.table?.type, options };
}

// Nothing that was said of one file applies to the next.
function startOn(file, exampleOf = null) {
  Object.assign(state, { file, exampleOf, series: null, channel: null, shown: null });
  forgetRoles();
  resetOptions();
  resetContents();
  stopSearch();
  stretches.forgetStretches();
  stretches.clearStretchFields();
  byId("file-name").textContent = file?.name ?? "No file is open";
  byId("preview").open = Boolean(file) && !exampleOf;
  showProblem(null);
  showTable(null);
  showSeries();
  zoomTo(null);
}

// Showing

function showReply({ table, hidden, input, answer }) {
  const task = chosenTask();
  const [{ values: readings, timestamps }] = input.series;
  const [own] = answer.series;
  const stamps = timestamps ?? readings.map((_, step) => step);
  state.shown = {
    id: table.ids[table.shown],
    channels: input.channels,
    freq: input.freq,
    level: Number(jobOptions().level ?? DEFAULT_LEVEL),
    notes: answer.notes,
    stamps,
    wholeDays: hasWholeDays(stamps),
    readings,
    hidden,
    filled: task === "impute" ? own : own.imputation,
    forecast: task === "forecast" ? own : null,
    ahead: task === "forecast" ? (own.timestamps ?? own.values.map((_, step) => readings.length + step)) : [],
    classified: task === "classify" ? own : null,
  };
  const cells = table.cells.reduce((sum, each) => sum + each, 0);
  searchFor({ ...currentJob({}), type: table.type }, chosenModel().tasks.includes("impute"), cells, showFaults);
  showTable(table);
  showProblem(null);
  stretches.fitStretchFields(state.shown);
  showSeries();
}

// The chart goes, so that it never shows what the controls no longer say. The controls that can settle it stay.
function showFailure(failure) {
  state.shown = null;
  if (failure.table && !failure.table.ids) stopSearch();
  if (failure.table) showTable(failure.table);
  showSeries();
  showProblem(failure);
}

function showProblem(failure) {
  const { parts, controls } = failure ? advise(failure, refresh) : { parts: [], controls: [] };
  say(byId("error"), ...parts, ...(failure?.mayPass ? [" ", linkButton("Try again", refresh)] : []));
  pointAt(controls);
}

function showTable(table) {
  state.table = table;
  const { ids = [], channels = [] } = table ?? {};
  const facts = [
    state.exampleOf && "generated",
    table && counted(table.rows, "row"),
    ids.length && counted(ids.length, "series", "series"),
    channels.length && counted(channels.length, "channel"),
  ];
  byId("file-facts").textContent = facts.filter(Boolean).join(" · ");
  showColumns(table?.columns ?? [], refresh);

  offer(byId("series"), ids);
  byId("series").parentElement.hidden = ids.length < 2;
  if (ids.length) state.series = byId("series").value = ids[table.shown];
  offer(byId("channel"), channels);
  byId("channel").parentElement.hidden = channels.length === 0;
  if (channels.includes(state.channel)) byId("channel").value = state.channel;
  offerJob();
  rank();
}

function offerJob() {
  offerTakeaway(state.table?.ids ? currentJob() : null, Boolean(state.exampleOf));
}

function rank() {
  showRanking(state.table, foundFaults(), chooseSeries);
}

function showFaults() {
  rank();
  showSeries();
}

function showSeries() {
  const { shown } = state;
  const channel = byId("channel").selectedIndex;
  const notes = (shown?.notes ?? []).map((message) => element("li", {}, ...advise({ message }, refresh).parts));
  byId("notes").replaceChildren(...notes);
  byId("notes-card").hidden = notes.length === 0;
  byId("answer").hidden = !shown;
  stretches.listStretches(state.series);
  showTotals(shown, channel);
  showClasses(shown);
  if (!shown) return clearChart();

  const name = shown.channels[channel];
  const faults = foundFaults()?.get(shown.id)?.filter((fault) => fault.channel === name) ?? null;
  byId("chart-title").textContent = shown.id ? `${name} in series ${shown.id}` : name;
  byId("status").textContent = summarise(shown, channel, faults);
  drawChart(shown, channel, faultySteps(faults ?? [], shown.stamps), hide);
}

// Listening

function chooseSeries(id) {
  state.series = byId("series").value = id;
  zoomTo(null);
  refresh();
}

function hide(start, end) {
  if (stretches.hideStretch(state.shown, byId("channel").selectedIndex, start, end)) refresh();
}

function withTypedStretch(action) {
  const ends = stretches.typedStretch(state.shown);
  if (ends) action(ends);
}

function open(file) {
  startOn(file);
  refresh();
}

whenFileArrives(open);
byId("example").onclick = () => open(null);
byId("series").onchange = () => chooseSeries(byId("series").value);
byId("channel").onchange = () => {
  state.channel = byId("channel").value;
  showSeries();
};
byId("tasks").onchange = byId("model").onchange = () => {
  if (state.shown?.id) keepSeriesApart();
  if (chosenTask() === "forecast") zoomTo(null); // or the steps ahead would be out of sight
  refresh();
};
for (const id of ["options", "horizon", "level", "totals"]) byId(id).onchange = refresh;
for (const id of ["options", "job"]) byId(id).onsubmit = (event) => event.preventDefault();
byId("start-over").onclick = () => {
  forgetRoles();
  resetOptions();
  refresh();
};
byId("rank-by").onchange = rank;
byId("stretch").onsubmit = (event) => {
  event.preventDefault();
  withTypedStretch((ends) => hide(...ends));
};
byId("zoom").onclick = () => withTypedStretch(zoomTo);
byId("restore").onclick = () => {
  stretches.forgetStretches(state.series);
  byId("from").focus();
  refresh();
};
refresh();
