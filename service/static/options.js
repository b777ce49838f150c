// The options that are typed or chosen, by the names that the server knows them by.

import { byId } from "./elements.js";
import { counted } from "./words.js";

const NAMED_APART = ["task", "model"];

export const controlFor = (name) => byId("options").elements[name] ?? byId("job").elements[name];

// A label's own words, without those of the choices inside it.
export const labelOf = (control) => control.labels[0].firstChild.textContent.trim();

// Those of the "More options" form, which say what the file holds.
export const fileOptions = () => given(byId("options"));

// Those beside the task, which say what is asked about it.
export const jobOptions = () => given(byId("job"));

export function resetOptions() {
  byId("options").reset();
  byId("horizon").value = "";
  byId("totals").value = "";
}

// The form is mostly closed, so its summary says when something in it is at work.
export function countOptions() {
  const count = Object.keys(fileOptions()).length;
  byId("options-set").textContent = count ? `(${counted(count, "is set", "are set")})` : "";
}

function given(form) {
  const applies = (control) => control.name && !NAMED_APART.includes(control.name) && !control.closest("label").hidden;
  const pairs = [...form.elements].filter(applies).map((control) => [control.name, control.value.trim()]);
  return Object.fromEntries(pairs.filter(([, value]) => value));
}
