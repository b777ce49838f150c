// Requests to the server, under its API key.

import { askForKey } from "./key_dialog.js";

let key = ""; // held only for as long as the page is open

export const usesKey = () => Boolean(key);

// `table` is as much of the file as the server had read, and `mayPass` says whether asking again could help.
export class Failure extends Error {
  constructor(message, { code, table, mayPass = false } = {}) {
    super(message);
    Object.assign(this, { code, table, mayPass });
  }
}

export async function fetchModels(signal) {
  return (await read(await send("models", { signal }), "json")).models;
}

export async function fetchExample(model, signal) {
  const response = await send(`playground/example?${new URLSearchParams({ model })}`, { signal });
  return new File([await read(response, "blob")], "example.csv");
}

// How the file is read, and the answer for one of its series.
export async function fetchSeries(file, parameters, signal) {
  const query = new URLSearchParams({ ...parameters, file: file.name });
  return read(await send(`playground/series?${query}`, { method: "POST", body: file, signal }), "json");
}

// The public endpoint's answer for the whole file: JSON as an object, and a table as a blob.
export async function fetchWhole(job, accept, signal) {
  const headers = { "Content-Type": job.type, Accept: accept };
  const response = await send(urlOf(job), { method: "POST", body: job.file, headers, signal });
  return read(response, accept === "application/json" ? "json" : "blob");
}

export function urlOf({ task, model, options }) {
  return new URL(`${task}?${new URLSearchParams({ model, ...options })}`, location).href;
}

async function send(path, request) {
  const tried = key;
  const headers = { ...request.headers, ...(tried && { Authorization: `Bearer ${asBytes(tried)}` }) };
  const response = await fetch(path, { ...request, headers }).catch(() => explainSilence(request.body));
  if (response.ok) return response;
  if (response.status === 401) {
    if (key === tried) key = await askForKey(tried);
    if (key) return send(path, request);
    throw new Failure("This server needs its API key.", { mayPass: true });
  }
  const { detail, code, table } = await response.json().catch(() => ({}));
  const mayPass = response.status >= 500 || [408, 429].includes(response.status);
  throw new Failure(detail ?? `The server answered with status ${response.status}.`, { code, table, mayPass });
}

// A browser fails a request in the same way when its file has changed on disk as when the server is down.
async function explainSilence(file) {
  await file?.slice(0, 1).arrayBuffer().catch(() => {
    throw new Failure("The file has changed or moved since it was opened. Open it again.");
  });
  throw new Failure("The server cannot be reached.", { mayPass: true });
}

function read(response, form) {
  return response[form]().catch(() => {
    throw new Failure("The server's answer was cut short.", { mayPass: true });
  });
}

// A header holds bytes, and `fetch` throws on any character that is not one.
function asBytes(text) {
  return String.fromCharCode(...new TextEncoder().encode(text));
}
