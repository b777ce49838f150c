// The answer for the whole file: downloaded, or copied as a job to run elsewhere. Hidden stretches play no part in it.

import { byId, element, offer, say } from "./elements.js";
import { fetchWhole } from "./server.js";
import { asCommand, asCurl, asPython } from "./snippets.js";
import { asSentence } from "./words.js";

const CONTENTS = {
  filled: { task: "impute", label: "Every row filled, with intervals", ending: "filled" },
  same: { task: "impute", label: "The file as it came, gaps filled", ending: "filled", options: { like_input: true } },
  forecast: { task: "forecast", label: "Every series' forecast", ending: "forecast" },
  classes: { task: "classify", label: "Every series' class", ending: "classes" },
  explained: { task: "classify", label: "Classes with explanations", ending: "classes", options: { explain: true } },
  totals: { label: "Every series' totals", ending: "totals" },
};
const COMPRESSED = ["application/gzip", "application/zip"];

let job = null;
let isDownloading = false;

// With no job, there is nothing to take.
export function offerTakeaway(current, isExample) {
  job = current;
  byId("takeaway").hidden = !job;
  if (!job) return;
  const chosen = byId("contents").value;
  const kinds = Object.keys(CONTENTS).filter((kind) => CONTENTS[kind].task === job.task);
  if (job.options.totals) kinds.push("totals");
  offer(byId("contents"), kinds, (kind) => CONTENTS[kind].label);
  if (kinds.includes(chosen)) byId("contents").value = chosen;
  byId("contents").hidden = kinds.length === 1;
  byId("save-example").hidden = !isExample;
  startAfresh();
}

export function resetContents() {
  byId("contents").selectedIndex = 0;
}

function startAfresh() {
  byId("copied").hidden = true;
  if (isDownloading) return;
  byId("download").textContent = `Download ${chosenJob().out}`;
  say(byId("download-error"));
}

// The answer is CSV, unless it is the file handed back in its own format.
function chosenJob() {
  const kind = byId("contents").value;
  const { totals, ...options } = job.options;
  const [, stem, extension] = job.file.name.replace(/\.(gz|zip)$/i, "").match(/^(.*?)(\.[^.]*)?$/s);
  const keepsFormat = kind === "same" && extension && !COMPRESSED.includes(job.type);
  return {
    ...job,
    options: { ...options, ...(kind === "totals" ? { totals } : CONTENTS[kind].options) },
    out: `${stem}-${CONTENTS[kind].ending}${keepsFormat ? extension : ".csv"}`,
    accept: keepsFormat ? job.type : "text/csv",
  };
}

// No other control cancels it: the user gets what was asked for at the click, under that name.
async function download() {
  if (isDownloading) return;
  const asked = chosenJob();
  const problems = [];
  setDownloading(true, `Preparing ${asked.out}…`);
  try {
    save(await fetchWhole(asked, asked.accept), asked.out);
  } catch (failure) {
    problems.push(`${asked.out} was not made. ${asSentence(failure.message)}`);
    if (failure.code === "too_many_cells") problems.push(" The command has no such limit.");
  }
  setDownloading(false, job ? `Download ${chosenJob().out}` : "");
  say(byId("download-error"), ...problems);
}

function setDownloading(isUnderWay, label) {
  isDownloading = isUnderWay;
  Object.assign(byId("download"), { ariaDisabled: String(isUnderWay), textContent: label });
}

function save(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

// It is shown as well, since a page that is not on HTTPS or localhost has no clipboard.
async function copy(spell, hint = "") {
  const text = spell(chosenJob());
  const where = `Run it in the folder that holds ${job.file.name}.${hint}`;
  byId("copied").hidden = false;
  Object.assign(byId("snippet"), { value: text }).select();
  byId("copy-hint").textContent = where;
  const isCopied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
  if (isCopied) byId("copy-hint").textContent = `It is copied. ${where}`;
}

byId("contents").onchange = startAfresh;
byId("download").onclick = download;
byId("command").onclick = () => copy(asCommand, " For a model of your own, give its folder in place of its name.");
byId("curl").onclick = () => copy(asCurl);
byId("python").onclick = () => copy(asPython);
byId("save-example").onclick = () => save(job.file, job.file.name);
